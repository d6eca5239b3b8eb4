#include "train/monitor/tracer.h"

#include <algorithm>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/activity.h"
#include "base/atomic_file.h"
#include "base/diagnostics.h"
#include "base/error.h"
#include "base/units.h"

namespace nmt::train {
namespace {

std::vector<OpTime> mean_op_times(comm::Cluster& cluster, const std::vector<telemetry::Slice>& slices) {
  using Sums = std::map<std::string, std::array<double, 3>>;  // the calls, seconds and flops of each op
  Sums own;
  double update_end = 0;  // validations and saves lie between the updates
  for (const telemetry::Slice& slice : slices) {
    if (slice.name == std::string_view("update")) update_end = slice.end;
    if (!slice.is_op || slice.begin > update_end) continue;
    auto& [calls, seconds, flops] = own[slice.name];
    calls += 1;
    seconds += slice.end - slice.begin;
    if (slice.unit != nullptr && slice.unit == std::string_view("flops")) flops += slice.amount;
  }
  std::vector<OpTime> ops;
  for (const std::string& text : cluster.all_gather(nlohmann::json(own).dump())) {
    for (const auto& [name, sum] : nlohmann::json::parse(text).get<Sums>()) {
      auto op = std::ranges::find(ops, name, &OpTime::name);
      if (op == ops.end()) op = ops.insert(op, {name});
      op->calls += sum[0] / cluster.size();
      op->seconds += sum[1] / cluster.size();
      op->flops += sum[2] / cluster.size();
    }
  }
  std::ranges::sort(ops, std::greater(), &OpTime::seconds);
  return ops;
}

}  // namespace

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
  device::Peers& peers = cluster_.peers(comm::Channel::control);
  double origin = roots_origin, quickest = std::numeric_limits<double>::infinity();
  for (int peer = 1; peer < cluster_.size(); ++peer) {
    for (int round = 0; round < rounds; ++round) {
      double elapsed = 0;
      if (cluster_.is_root()) {
        peers.transfer(Way::receive, peer, &elapsed, sizeof elapsed);
        elapsed = steady_seconds() - roots_origin;
        peers.transfer(Way::send, peer, &elapsed, sizeof elapsed);
      } else if (cluster_.rank() == peer) {
        const double asked = steady_seconds();
        peers.transfer(Way::send, 0, &elapsed, sizeof elapsed);
        peers.transfer(Way::receive, 0, &elapsed, sizeof elapsed);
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
  origin += std::ranges::min(cluster_.all_gather_values(began_ - origin));
  TraceSummary summary{join_path(run, telemetry::trace_file_name), std::exchange(recorded_, {}),
                       mean_op_times(cluster_, slices)};
  std::string events = telemetry::trace_events(
      slices, rank, fmt::format("rank {} on {}", rank, cluster_.topology().host_name(rank)), origin);
  if (!cluster_.is_root()) {
    cluster_.send_to_root(rank, std::move(events));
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
        .write(fmt::format("{}1}},\"traceEvents\":[\n{}", telemetry::trace_file_start, events));
  });
  for (int peer = 1; peer < cluster_.size(); ++peer) {
    events = ",\n" + cluster_.send_to_root(peer, "");
    attempt([&] { output.value().file().write(events); });
  }
  attempt([&] {
    output.value().file().write("\n]}\n");
    output.value().commit();
  });
  return summary;
}

}  // namespace nmt::train
