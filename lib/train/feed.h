// Plans each update: its pairs, this team's and this rank's share of them, its rate, its dropout and its softmax.
#pragma once

#include <deque>

#include "corpus/read_ahead.h"
#include "train/monitor/monitor.h"
#include "train/update/balancer.h"
#include "train/update/pair_cost.h"

namespace nmt::train {

model::SoftmaxSample softmax_sample_for(std::span<const corpus::PairView> pairs, const model::ModelConfig& config,
                                        const Settings& settings, uint64_t key);

// It runs ahead of the run's state, by the rounds whose outcomes are still to come.
class Feed {
 public:
  Feed(comm::Cluster& cluster, const comm::Cluster& team, const RunSetup& setup, const device::DeviceTraits& traits,
       Monitor& monitor);

  // The plan points into the feed, until the next call.
  UpdatePlan next();
  int64_t next_update() const { return static_cast<int64_t>(planned_.updates) + 1; }
  const corpus::Batch& upcoming() const { return upcoming_; }
  // Counts are as planned; the time is the latest that all ranks know.
  Progress progress() const { return {planned_.updates, setup_.state.progress.seconds, planned_.epochs}; }

  int64_t pending_rounds() const { return std::ssize(pending_); }
  // Returns the oldest pending round, completed from its outcome.
  Round finish_round(const Outcome& outcome);

 private:
  void read_ahead();
  double expected_updates() const;
  corpus::PairRange team_share() const;

  const comm::Cluster &cluster_, &team_;
  const comm::Topology teams_ = cluster_.topology().groups();
  const RunSetup& setup_;
  const Settings& settings_ = *setup_.settings;
  const device::DeviceTraits& traits_;
  Monitor& monitor_;
  corpus::PairCost cost_ = training_cost(setup_.model, settings_);
  Balancer balancer_{team_.size()};
  std::optional<corpus::ReadAhead> stream_;
  corpus::Batch batch_, upcoming_;
  model::SoftmaxSample sample_;
  Progress planned_ = setup_.state.progress;
  std::deque<Round> pending_;
};

}  // namespace nmt::train
