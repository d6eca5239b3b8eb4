// log.jsonl: one JSON record a line, each with `event` and `time`. See nmt-run(5).
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "base/file.h"

namespace nmt::telemetry {

constexpr int run_log_format_version = 1;
constexpr std::string_view run_log_name = "log.jsonl", run_log_start = R"({"event":"start","time":)";

using Record = nlohmann::ordered_json;

// On one line. Real numbers keep nine digits, and one that is not finite is written as null.
std::string json_text(const Record& record);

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
