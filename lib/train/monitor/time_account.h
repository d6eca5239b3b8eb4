// Where one rank's time goes.
#pragma once

#include <ctime>

#include "base/clock.h"
#include "train/setup/engine.h"
#include "train/update/report_table.h"

namespace nmt::train {

// Time that is booked to nothing else is computation.
class TimeAccount {
 public:
  // Totals for this job, for a ScopedTimer to add to.
  double data = 0, saving = 0, validation = 0;
  double cost = 0, flops = 0;

  // Starts the clock, with the seconds of the run's earlier jobs on it.
  void start(double run_seconds, const Engine& engine) {
    origin_ = steady_seconds() - run_seconds;
    reported_ = totals(engine);
  }

  double run_seconds() const { return steady_seconds() - origin_; }
  double training_seconds() const { return run_seconds() - validation; }

  // Since the last call.
  Effort take_effort(const Engine& engine) {
    const Effort now = totals(engine);
    Effort since;
    for (const auto part : Effort::parts()) since.*part = std::max(now.*part - reported_.*part, 0.0);
    reported_ = now;
    return since;
  }

 private:
  Effort totals(const Engine& engine) const {
    const double held = engine.held_seconds();
    const comm::Traffic sent = engine.traffic();
    return {training_seconds() - held - data - saving,
            held,
            data,
            saving,
            cost,
            static_cast<double>(sent.bytes),
            static_cast<double>(sent.network_bytes),
            flops,
            static_cast<double>(std::clock()) / CLOCKS_PER_SEC};
  }

  double origin_ = 0;
  Effort reported_;
};

}  // namespace nmt::train
