#include "telemetry/timeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "telemetry/run_log.h"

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
  std::string text;
  const auto describe = [&](const char* what, size_t lane, const Record& arguments) {
    text += fmt::format(R"({}{{"ph":"M","name":"{}","pid":{},"tid":{},"args":{}}})", text.empty() ? "" : ",\n", what,
                        process, thread(lane), arguments.json());
  };
  describe("process_name", 0, Record().add("name", process_name));
  describe("process_sort_index", 0, Record().add("sort_index", int64_t{process}));
  for (size_t lane = 0; lane < lane_names.size(); ++lane)
    describe("thread_name", lane, Record().add("name", lane_names[lane]));
  for (const Slice& slice : slices) {
    const auto lane = static_cast<size_t>(slice.lane);
    fmt::format_to(std::back_inserter(text),
                   ",\n"
                   R"({{"ph":"X","name":"{}","cat":"{}","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f})",
                   slice.name, lane_names[lane], process, thread(lane), (slice.begin - origin) * 1e6,
                   (slice.end - slice.begin) * 1e6);
    if (slice.unit != nullptr) text += fmt::format(R"(,"args":{{"{}":{:.0f}}})", slice.unit, slice.amount);
    text += '}';
  }
  return text;
}

}  // namespace nmt::telemetry
