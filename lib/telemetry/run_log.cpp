#include "telemetry/run_log.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/clock.h"

namespace nmt::telemetry {
namespace {

// A whole number is written as one.
Record rounded(Record value) {
  if (value.is_structured()) {
    for (Record& part : value) part = rounded(std::move(part));
  }
  if (!value.is_number_float()) return value;
  const double kept = std::strtod(fmt::format("{:.9g}", value.get<double>()).c_str(), nullptr);
  if (kept == std::floor(kept) && std::abs(kept) < 0x1p53) return static_cast<int64_t>(kept);
  return kept;
}

std::string one_line(const Record& record) { return record.dump(-1, ' ', false, Record::error_handler_t::replace); }

}  // namespace

std::string json_text(const Record& record) { return one_line(rounded(record)); }

RunLog::RunLog(const std::string& path, uint64_t keep_bytes)
    : file_(File::open(path, O_RDWR | O_CREAT | O_APPEND)), size_(std::min(keep_bytes, file_.size())) {
  for (char last = 0; size_ > 0; --size_) {
    file_.read_at(size_ - 1, {&last, 1});
    if (last == '\n') break;
  }
  std::string next(std::min<uint64_t>(file_.size() - size_, 1 << 20), '\0');
  file_.read_at(size_, next);
  for (const char* closing : {R"({"event":"trace")", R"({"event":"end")"}) {
    const size_t end = next.find('\n');
    if (!next.starts_with(closing) || end == std::string::npos) continue;
    size_ += end + 1;
    next.erase(0, end + 1);
  }
  if (size_ < file_.size()) file_.truncate(size_);
}

bool RunLog::is_open_ended(const std::string& path, uint64_t bytes) {
  if (!path_exists(path)) return false;
  const File file = File::open_for_reading(path);
  if (file.size() < bytes) return false;
  std::string rest(std::min<uint64_t>(file.size() - bytes, 1 << 20), '\0');
  file.read_at(bytes, rest);
  return std::ranges::count(rest, '\n') <= (rest.starts_with(R"({"event":"trace")") ? 1 : 0);
}

void RunLog::write(std::string_view event, const Record& record) {
  Record whole{{"event", event}, {"time", std::round(unix_seconds() * 1000) / 1000}};
  whole.update(rounded(record));
  const std::string line = one_line(whole) + "\n";
  file_.write(line);
  size_ += line.size();
}

}  // namespace nmt::telemetry
