// Says when a validation, a checkpoint or the end of the job is due.
#pragma once

#include "train/state/run_state.h"
#include "train/update/updater.h"
#include "train/validation_plan.h"

namespace nmt::train {

struct Due {
  bool validation, save;
  Stop stop;
  bool any() const { return validation || save || stop != Stop::no; }
};

class Calendar {
 public:
  // `state` is watched, from where it stands as the job begins.
  Calendar(const Settings& settings, const RunState& state, ValidationPlan plan)
      : settings_(settings), state_(state), plan_(std::move(plan)), job_start_(state.progress) {}

  Due due(const Progress& before, const Progress& now) const;
  // Why the run is over, if it is. A pause is no end.
  Stop end_of_run(const Progress& now) const;
  bool is_out_of_patience() const { return settings_.patience > 0 && state_.stale_validations >= settings_.patience; }

  // A signal to any rank pauses all of them.
  void note_signals(const Outcome& outcome);
  int64_t signal() const { return signal_; }

 private:
  const Settings& settings_;
  const RunState& state_;
  ValidationPlan plan_;
  Progress job_start_;
  int64_t signal_ = 0;
};

}  // namespace nmt::train
