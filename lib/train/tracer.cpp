#include "train/tracer.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "base/activity.h"
#include "base/atomic_file.h"
#include "base/error.h"
#include "base/fields.h"
#include "base/message.h"
#include "base/units.h"

namespace nmt::train {
namespace {

void pass_bytes(comm::Cluster& cluster, device::Transfer::Way way, int peer, void* data, int64_t bytes) {
  const device::Transfer one{way, peer, data, bytes};
  cluster.peers(comm::Channel::control).exchange({&one, 1});
}

// On rank 0, returns the text of `peer`.
std::string fetch_from(comm::Cluster& cluster, int peer, std::string text) {
  const auto way = cluster.is_root() ? device::Transfer::Way::receive : device::Transfer::Way::send;
  auto length = std::ssize(text);
  pass_bytes(cluster, way, cluster.is_root() ? peer : 0, &length, sizeof length);
  text.resize(length);
  pass_bytes(cluster, way, cluster.is_root() ? peer : 0, text.data(), length);
  return text;
}

std::vector<OpTime> mean_op_times(comm::Cluster& cluster, const std::vector<telemetry::Slice>& slices) {
  std::map<std::string, std::array<double, 3>> sums;
  double update_end = 0;  // validations and saves lie between the updates
  for (const telemetry::Slice& slice : slices) {
    if (slice.name == std::string_view("update")) update_end = slice.end;
    if (!slice.is_op || slice.begin > update_end) continue;
    std::array<double, 3>& sum = sums[slice.name];
    sum[0] += 1;
    sum[1] += slice.end - slice.begin;
    if (slice.unit != nullptr && slice.unit == std::string_view("flops")) sum[2] += slice.amount;
  }
  Fields own;
  for (const auto& [name, sum] : sums) own[name] = bytes_of(std::span<const double>(sum));
  std::map<std::string, OpTime> means;
  for (const std::string& packed : cluster.all_gather(pack_fields(own))) {
    for (const auto& [name, bytes] : unpack_fields(packed)) {
      std::array<double, 3> sum{};
      std::memcpy(sum.data(), bytes.data(), sizeof sum);
      OpTime& mean = means[name];
      mean = {name, mean.calls + sum[0] / cluster.size(), mean.seconds + sum[1] / cluster.size(),
              mean.flops + sum[2] / cluster.size()};
    }
  }
  std::vector<OpTime> ops;
  ops.reserve(means.size());
  for (const auto& entry : means) ops.push_back(entry.second);
  std::sort(ops.begin(), ops.end(), [](const OpTime& a, const OpTime& b) { return a.seconds > b.seconds; });
  return ops;
}

}  // namespace

TraceRange TraceRange::parse(std::string_view text) {
  constexpr int64_t most_updates = 1000;
  if (text.empty()) return {};
  TraceRange range;
  if (const size_t colon = text.find(':'); colon != std::string_view::npos) {
    try {
      range = {parse_integer(text.substr(0, colon)), parse_integer(text.substr(colon + 1))};
    } catch (const UsageError&) {
      range = {};
    }
  }
  if (range.first < 1 || range.last < range.first)
    fail_usage("--trace: '{}' is not a range of updates such as 10:12; the first update is 1", text);
  if (range.last - range.first >= most_updates)
    fail_usage("--trace: {} is more than {}; a few show as much", text, format_count(most_updates, "update"));
  return range;
}

void Tracer::begin_update(int64_t update) {
  const bool wanted = update >= wanted_.first && update <= wanted_.last;
  timeline_.record(wanted);
  if (!wanted) return;
  if (!has_recorded()) began_ = steady_seconds();
  recorded_ = {has_recorded() ? recorded_.first : update, update};
}

void Tracer::warn_if_missed() const {
  if (wanted_.first > 0 && began_ == 0 && cluster_.is_root())
    warn("--trace {}:{} names no update of this job, so no trace was written", wanted_.first, wanted_.last);
}

// Each rank asks rank 0 for the time a few times, and trusts the quickest answer to have been given half-way.
double Tracer::origin_on_own_clock(double roots_origin) {
  using Way = device::Transfer::Way;
  constexpr int rounds = 16;
  double origin = roots_origin, quickest = std::numeric_limits<double>::infinity();
  for (int peer = 1; peer < cluster_.size(); ++peer) {
    for (int round = 0; round < rounds; ++round) {
      double elapsed = 0;
      if (cluster_.is_root()) {
        pass_bytes(cluster_, Way::receive, peer, &elapsed, sizeof elapsed);
        elapsed = steady_seconds() - roots_origin;
        pass_bytes(cluster_, Way::send, peer, &elapsed, sizeof elapsed);
      } else if (cluster_.rank() == peer) {
        const double asked = steady_seconds();
        pass_bytes(cluster_, Way::send, 0, &elapsed, sizeof elapsed);
        pass_bytes(cluster_, Way::receive, 0, &elapsed, sizeof elapsed);
        const double trip = steady_seconds() - asked;
        if (trip < quickest) origin = asked + trip / 2 - elapsed;
        quickest = std::min(quickest, trip);
      }
    }
  }
  return origin;
}

TraceSummary Tracer::write(const std::string& run) {
  begin_step("writing the trace");
  const std::vector<telemetry::Slice> slices = timeline_.take();
  const int rank = cluster_.rank();
  if (slices.size() == telemetry::Timeline::most_slices)
    warn("rank {} traced only its first {}; trace fewer updates", rank, format_count(slices.size(), "event"));
  // The trace begins when the earliest rank does.
  double origin = origin_on_own_clock(began_);
  const std::vector<double> starts = cluster_.all_gather_values(began_ - origin);
  origin += *std::min_element(starts.begin(), starts.end());
  TraceSummary summary{join_path(run, "trace.json"), std::exchange(recorded_, {}), mean_op_times(cluster_, slices)};
  std::string events = telemetry::trace_events(
      slices, rank, fmt::format("rank {} on {}", rank, cluster_.topology().host_name(rank)), origin);
  if (!cluster_.is_root()) {
    fetch_from(cluster_, rank, std::move(events));
    return summary;
  }

  std::optional<AtomicFile> output;
  const auto attempt = [&](const std::function<void()>& action) {
    try {
      if (!summary.path.empty()) action();
    } catch (const Error& error) {
      warn("no trace was written: {}", error.what());
      summary.path.clear();
    }
  };
  attempt([&] {
    output.emplace(summary.path)
        .file()
        .write(R"({"otherData":{"format_version":1},"traceEvents":[)"
               "\n" +
               events);
  });
  for (int peer = 1; peer < cluster_.size(); ++peer) {
    events = ",\n" + fetch_from(cluster_, peer, "");
    attempt([&] { output.value().file().write(events); });
  }
  attempt([&] {
    output.value().file().write("\n]}\n");
    output.value().commit();
  });
  return summary;
}

}  // namespace nmt::train
