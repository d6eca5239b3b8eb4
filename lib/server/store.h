// What a server has learnt, in an SQLite database. A change is on the disk when its call returns.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "base/error.h"

struct sqlite3;

namespace nmt::server {

constexpr Code store_failed{"store-failed"};

struct Correction {
  std::string_view source_language, target_language, source, target;
  std::string_view time;  // as TMX writes it; the store sets it
};

// Any threads may call it. Only one process can have a folder open.
class Store {
 public:
  explicit Store(const std::string& folder);

  // It takes the place of one for the same source.
  void add_correction(const Correction& correction);
  // Oldest first.
  void visit_corrections(const std::function<void(const Correction&)>& visit);

  // The content is the caller's own.
  void put_glossary(std::string_view id, std::string_view content);
  void remove_glossary(std::string_view id);
  void visit_glossaries(const std::function<void(std::string_view content)>& visit);

 private:
  using Row = std::span<const std::string_view>;
  void run(std::string_view sql, std::initializer_list<std::string_view> values = {},
           const std::function<void(Row)>& visit = {});

  std::string path_;
  std::mutex mutex_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
};

}  // namespace nmt::server
