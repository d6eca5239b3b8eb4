// All that the protocols share.
#pragma once

#include "server/corrections.h"
#include "server/documents.h"

namespace nmt::server {

struct State {
  State(const std::string& folder, Directions& directions)
      : store(folder), corrections(store, directions), glossaries(store) {}

  Store store;
  Corrections corrections;
  Glossaries glossaries;
};

struct Service {
  Directions& directions;
  State* state;                   // null if the server keeps nothing
  std::vector<std::string> keys;  // none if anyone on this machine may call
  Metrics metrics;
  Translator translator{directions, metrics};
  Documents documents{translator};

  // What is acknowledged must be on a disk.
  State& kept() const {
    if (state == nullptr) refuse(403, "this server keeps no corrections or glossaries; start it with --state DIR");
    return *state;
  }
};

}  // namespace nmt::server
