// What one rank did when, as events of a Chrome trace. See nmt-run(5).
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include "base/clock.h"

namespace nmt::telemetry {

constexpr std::string_view trace_file_name = "trace.json", trace_file_start = R"({"otherData":{"format_version":)";

// Slices of one lane nest.
enum class Lane : uint8_t { compute, communication, data };

struct Slice {
  Lane lane = Lane::compute;
  const char* name = "";       // outlives the timeline
  const char* unit = nullptr;  // of `amount`, if there is one
  double amount = 0;
  bool is_op = false;         // as against a stretch that holds ops
  double begin = 0, end = 0;  // in steady seconds
};

// Any thread may add to it.
class Timeline {
 public:
  static constexpr size_t most_slices = 1'000'000;

  bool recording() const { return recording_; }
  void record(bool on) { recording_ = on; }
  // Drops the slice if the timeline is full.
  void add(const Slice& slice);
  // Stops recording, and hands over the slices in the order of their starts.
  std::vector<Slice> take();

 private:
  std::atomic<bool> recording_{false};
  std::mutex mutex_;
  std::vector<Slice> slices_;
};

// Adds a slice for its own life, if that begins while the timeline is recording.
class ScopedSlice {
 public:
  ScopedSlice(Timeline& timeline, const Slice& slice)
      : timeline_(timeline.recording() ? &timeline : nullptr), slice_(slice) {
    if (timeline_ != nullptr) slice_.begin = steady_seconds();
  }
  ScopedSlice(const ScopedSlice&) = delete;
  ScopedSlice& operator=(const ScopedSlice&) = delete;
  ~ScopedSlice() {
    if (timeline_ == nullptr) return;
    slice_.end = steady_seconds();
    timeline_->add(slice_);
  }

 private:
  Timeline* timeline_;
  Slice slice_;
};

// The members of `traceEvents` for one process, with commas between them. The trace's time 0 is at `origin`.
std::string trace_events(const std::vector<Slice>& slices, int process, const std::string& process_name, double origin);

}  // namespace nmt::telemetry
