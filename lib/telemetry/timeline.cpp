#include "telemetry/timeline.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

namespace nmt::telemetry {

void Timeline::add(const Slice& slice) {
  const std::lock_guard lock(mutex_);
  if (slices_.size() < most_slices) slices_.push_back(slice);
}

std::vector<Slice> Timeline::take() {
  recording_ = false;
  const std::lock_guard lock(mutex_);
  std::sort(slices_.begin(), slices_.end(),
            [](const Slice& a, const Slice& b) { return a.begin != b.begin ? a.begin < b.begin : a.end > b.end; });
  return std::exchange(slices_, {});
}

std::string trace_events(const std::vector<Slice>& slices, int process, const std::string& process_name,
                         double origin) {
  // Viewers take a thread's number to be unique over all processes.
  constexpr std::array<const char*, 3> lane_names{"compute", "communication", "data"};
  const auto thread = [&](size_t lane) { return process * lane_names.size() + lane + 1; };
  using Json = nlohmann::ordered_json;
  std::string text;
  const auto write = [&](const Json& event) {
    text += text.empty() ? "" : ",\n";
    text += event.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  const auto describe = [&](const char* what, size_t lane, const Json& arguments) {
    write({{"ph", "M"}, {"name", what}, {"pid", process}, {"tid", thread(lane)}, {"args", arguments}});
  };
  describe("process_name", 0, {{"name", process_name}});
  describe("process_sort_index", 0, {{"sort_index", process}});
  for (size_t lane = 0; lane < lane_names.size(); ++lane) describe("thread_name", lane, {{"name", lane_names[lane]}});
  const auto microseconds = [](double seconds) { return std::round(seconds * 1e9) / 1e3; };
  for (const Slice& slice : slices) {
    const auto lane = static_cast<size_t>(slice.lane);
    Json event{{"ph", "X"}, {"name", slice.name}, {"cat", lane_names[lane]}, {"pid", process}, {"tid", thread(lane)}};
    event["ts"] = microseconds(slice.begin - origin);
    event["dur"] = microseconds(slice.end - slice.begin);
    if (slice.unit != nullptr) event["args"][slice.unit] = std::llround(slice.amount);
    write(event);
  }
  return text;
}

}  // namespace nmt::telemetry
