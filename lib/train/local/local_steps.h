// --local-steps: each team, which is a host, trains on its own, and a thread merges their changes meanwhile.
//
// Under a limit of time no team ever waits: a turn begins when the last has ended. Otherwise a turn takes a fixed
// number of updates, so that the result does not depend on the link.
#pragma once

#include <future>

#include "train/local/merger.h"
#include "train/plan/link_plan.h"
#include "train/update/round.h"
#include "train/update/updater.h"

namespace nmt::train {

// Every rank of the job has one.
class LocalSteps {
 public:
  // `master` is this rank's share.
  LocalSteps(comm::Cluster& cluster, device::Device& device, const model::ParameterLayout& layout, const Tensor& master,
             const Settings& settings, const LinkPlan& plan);

  // Unless the teams have the same master weights already, the first gives the others its own.
  void start(bool are_alike);
  // Call it before each step of the optimizer. It may change the master weights.
  void before_step();
  // Takes turns until rank 0 has had enough: with `merges`, one for each part, if those are quick.
  void finish(bool merges);

  // Notes this rank's work for rank 0. There, adds to a round and its reports what the other teams have told.
  void tell(const Round& round, const RankReport& own);
  std::vector<RankReport> with_other_teams(Round& round, std::span<const RankReport> own_team);

  // One that has reached another team; or, on those, one that stands for the end of the first team's job. Else 0.
  int64_t pause_signal() const;
  double held_seconds() const { return held_seconds_; }

 private:
  void begin_turn();
  void launch();
  void end_turn();
  float weight_of_sum() const;

  comm::Cluster& cluster_;
  comm::Topology teams_;
  device::Device& device_;
  Tensor master_;
  LinkPlan plan_;
  double closing_seconds_;  // that the last turns may take
  Merger merger_;
  device::DeviceBuffer scratch_;

  int64_t turn_ = 0, updates_in_turn_ = 0;
  std::optional<device::Ticket> download_;  // of a turn that is not yet launched
  bool has_ended_ = false;
  double held_seconds_ = 0, turn_seconds_ = 0;
  Verdict verdict_;
  News own_news_;
  std::vector<News> turn_news_, heard_;  // of each rank
  std::vector<double> paces_;            // of each team: a moving sum of its updates
  int64_t heard_signal_ = 0;
  std::future<void> merging_;  // has `verdict_`, `turn_news_`, `turn_seconds_` and `merger_` to itself
};

}  // namespace nmt::train
