// --trace: records some updates on every rank, and joins them into one trace.json with one clock.
#pragma once

#include "comm/cluster.h"
#include "telemetry/timeline.h"
#include "train/settings/settings.h"

namespace nmt::train {

struct OpTime {
  std::string name;
  double calls = 0, seconds = 0, flops = 0;
};

struct TraceSummary {
  std::string path;
  UpdateRange range;
  std::vector<OpTime> ops;  // as means over the ranks, longest first
};

class Tracer {
 public:
  Tracer(comm::Cluster& cluster, const std::optional<UpdateRange>& wanted)
      : cluster_(cluster), wanted_(wanted.value_or(UpdateRange{})) {}

  telemetry::Timeline& timeline() { return timeline_; }

  void begin_update(int64_t update);
  bool has_recorded() const { return recorded_.first > 0; }
  bool is_complete() const { return has_recorded() && recorded_.last == wanted_.last; }
  // Says so if this job has reached none of the updates.
  void warn_if_missed() const;

  // Every rank calls it, once has_recorded(). The summary is rank 0's. A file that cannot be written is only a
  // warning, and leaves the summary's path empty: it is not worth the run.
  TraceSummary write(const std::string& run);

 private:
  double origin_on_own_clock(double roots_origin);

  comm::Cluster& cluster_;
  UpdateRange wanted_, recorded_;
  telemetry::Timeline timeline_;
  double began_ = 0;
};

}  // namespace nmt::train
