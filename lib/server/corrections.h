// The translations that people have sent to a server. Each is the newest pair of its direction's memory.
#pragma once

#include "server/directions.h"
#include "server/store.h"

namespace nmt::server {

class Corrections {
 public:
  // Those for languages that have no model now stay in the store.
  Corrections(Store& store, Directions& directions);

  // Once it returns, the pair is on the disk, and counts. `language` is the target's, as the client named it.
  void add(Direction& direction, std::string_view language, std::string_view source, std::string_view target);
  // Those that serve one direction and variety, or if the direction is null, all.
  std::string tmx(const Direction* direction, std::string_view language);

 private:
  Store& store_;
  Directions& directions_;
  std::mutex mutex_;  // so that the store and the memory agree on which is newest
  size_t bytes_ = 0;
};

}  // namespace nmt::server
