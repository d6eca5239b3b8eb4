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
nlohmann::ordered_json rounded(double value) {
  const double kept = std::strtod(fmt::format("{:.9g}", value).c_str(), nullptr);
  if (kept == std::floor(kept) && std::abs(kept) < 0x1p53) return static_cast<int64_t>(kept);
  return kept;
}

}  // namespace

Record::Record() : members_(std::make_unique<Json>(Json::object())) {}
Record::Record(const Record& other) : members_(std::make_unique<Json>(*other.members_)) {}
Record::~Record() = default;

Record& Record::operator=(const Record& other) {
  if (this != &other) *members_ = *other.members_;
  return *this;
}

Record& Record::set(std::string_view name, Json value) {
  (*members_)[std::string(name)] = std::move(value);
  return *this;
}

Record& Record::add(std::string_view name, int64_t value) { return set(name, value); }
Record& Record::add(std::string_view name, double value) { return set(name, rounded(value)); }
Record& Record::add(std::string_view name, std::string_view text) { return set(name, text); }
Record& Record::add(std::string_view name, const Fields& fields) { return set(name, fields); }
Record& Record::add(std::string_view name, const Record& object) { return set(name, *object.members_); }
Record& Record::add(std::string_view name, const std::vector<std::string>& texts) { return set(name, texts); }

Record& Record::add(std::string_view name, const std::vector<double>& values) {
  Json items = Json::array();
  for (const double value : values) items.push_back(rounded(value));
  return set(name, std::move(items));
}

Record& Record::add(std::string_view name, const std::vector<Record>& records) {
  Json items = Json::array();
  for (const Record& record : records) items.push_back(*record.members_);
  return set(name, std::move(items));
}

Record& Record::merge(const Record& other) {
  members_->update(*other.members_);
  return *this;
}

std::string Record::json() const { return members_->dump(-1, ' ', false, Json::error_handler_t::replace); }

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
  const double time = std::round(unix_seconds() * 1000) / 1000;
  const std::string line = Record().add("event", event).set("time", time).merge(record).json() + "\n";
  file_.write(line);
  size_ += line.size();
}

}  // namespace nmt::telemetry
