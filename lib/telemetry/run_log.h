// log.jsonl: one JSON record a line, each with `event` and `time`. See nmt-run(5).
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "base/fields.h"
#include "base/file.h"

namespace nmt::telemetry {

constexpr int run_log_format_version = 1;
constexpr std::string_view run_log_name = "log.jsonl", run_log_start = R"({"event":"start","time":)";

// A JSON object in the making. Numbers keep nine digits, and one that is not finite is written as null.
class Record {
 public:
  Record();
  Record(const Record& other);
  Record& operator=(const Record& other);
  ~Record();

  Record& add(std::string_view name, int64_t value);
  Record& add(std::string_view name, double value);
  Record& add(std::string_view name, std::string_view text);
  Record& add(std::string_view name, const Fields& fields);
  Record& add(std::string_view name, const std::vector<Record>& records);
  Record& add(std::string_view name, const Record& object);
  Record& add(std::string_view name, const std::vector<double>& values);
  Record& add(std::string_view name, const std::vector<std::string>& texts);
  // Adds all the members of another.
  Record& merge(const Record& other);

  // On one line.
  std::string json() const;

 private:
  friend class RunLog;
  using Json = nlohmann::ordered_json;

  Record& set(std::string_view name, Json value);

  std::unique_ptr<Json> members_;
};

class RunLog {
 public:
  // Keeps the whole lines within the first `keep_bytes`, which is how a resumed run forgets the updates that it lost.
  // An `end` record right after them lost nothing, and stays too.
  RunLog(const std::string& path, uint64_t keep_bytes);

  // Whether the log stops at `bytes`, but for a trace or a record that was cut short.
  static bool is_open_ended(const std::string& path, uint64_t bytes);

  void write(std::string_view event, const Record& record);
  uint64_t size() const { return size_; }
  // Any thread may call it.
  void sync() { file_.sync(); }

 private:
  File file_;
  uint64_t size_;
};

}  // namespace nmt::telemetry
