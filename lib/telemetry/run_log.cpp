#include "telemetry/run_log.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/clock.h"

namespace nmt::telemetry {
namespace {

std::string json_number(double value) { return std::isfinite(value) ? fmt::format("{:.9g}", value) : "null"; }

std::string json_text(std::string_view text) {
  const auto plain = [](char byte) { return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\'; };
  if (std::all_of(text.begin(), text.end(), plain)) return fmt::format("\"{}\"", text);
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

Record& Record::add_json(std::string_view name, std::string_view json) {
  members_ += fmt::format("{}{}:{}", members_.empty() ? "" : ",", json_text(name), json);
  return *this;
}

Record& Record::add(std::string_view name, int64_t value) { return add_json(name, std::to_string(value)); }

Record& Record::add(std::string_view name, double value) { return add_json(name, json_number(value)); }

Record& Record::add(std::string_view name, const std::vector<double>& values) {
  std::string items;
  for (const double value : values) items += (items.empty() ? "" : ",") + json_number(value);
  return add_json(name, "[" + items + "]");
}

Record& Record::add(std::string_view name, const std::vector<std::string>& texts) {
  std::string items;
  for (const std::string& text : texts) items += (items.empty() ? "" : ",") + json_text(text);
  return add_json(name, "[" + items + "]");
}

Record& Record::merge(const Record& other) {
  members_ += (members_.empty() || other.members_.empty() ? "" : ",") + other.members_;
  return *this;
}

Record& Record::add(std::string_view name, std::string_view text) { return add_json(name, json_text(text)); }

Record& Record::add(std::string_view name, const Fields& fields) {
  Record object;
  for (const auto& [key, value] : fields) object.add(key, value);
  return add(name, object);
}

Record& Record::add(std::string_view name, const std::vector<Record>& records) {
  std::string items;
  for (const Record& record : records) items += (items.empty() ? "{" : ",{") + record.members_ + "}";
  return add_json(name, "[" + items + "]");
}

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
  const std::string line =
      fmt::format("{{\"event\":{},\"time\":{:.3f},{}}}\n", json_text(event), unix_seconds(), record.members());
  file_.write(line);
  size_ += line.size();
}

}  // namespace nmt::telemetry
