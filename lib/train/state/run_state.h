// All that a run must remember, beside its weights and moments, to go on exactly as if it had never stopped.
#pragma once

#include "base/fields.h"
#include "checkpoint/checkpoint.h"
#include "device/scalar_rules.h"
#include "train/plan/weight_sizes.h"
#include "train/settings/progress.h"
#include "train/update/round.h"
#include "train/validation_plan.h"

namespace nmt::train {

// Why a job ends. The log has these names.
enum class Stop : uint8_t { no, limit, patience, stop_after, signal, diverged, replan };
constexpr std::array<std::string_view, 7> names_of(Stop /*any*/) {
  return {"", "limit", "patience", "stop-after", "signal", "diverged", "replan"};
}

// What is known of the current weights.
struct Assessment {
  std::optional<checkpoint::ValidationScore> score;
  bool beats_guessing = false;
};

struct RunState {
  Progress progress;
  int64_t tokens = 0, skipped_pairs = 0, skipped_updates = 0;
  device::StepState step;
  bool loss_scaled = false;                       // whether step.loss_scale is in use
  int64_t bad_updates = 0, skipped_in_a_row = 0;  // the latest ones
  int64_t good_checkpoint = 0;      // the update of the newest that did better than guessing; 0 if none has
  std::vector<double> best_merits;  // best first
  int64_t stale_validations = 0;    // since the best
  ValidationState validation;
  int64_t log_bytes = 0;
  std::string data_fingerprint, valid_fingerprint;
  std::vector<std::string> chosen_settings;  // the flags whose values the program chose
  std::string devices;                       // that it chose --micro-tokens for
  std::string precision;                     // what --precision auto chose; see automatic_precision()
  std::string tuning;                        // what a device chose by timing; see Device::tune()
  RateFactors rate_factors;                  // that --lr-by-size led to

  int64_t update() const { return static_cast<int64_t>(progress.updates); }
  bool is_new_best(double merit) const { return best_merits.empty() || merit > best_merits.front(); }
  // Forgets the best scores, if they were measured in another way. Returns whether there were any such.
  bool rank_on(const std::string& basis);
  // Enters a validation. Returns whether it is among the `kept` best so far.
  bool enter(double merit, int64_t kept);

  // Takes in a finished round, and the step state after it.
  void advance(const Round& round, const device::StepState& after);

  Fields to_fields() const;
  // Throws Error.
  static RunState from_fields(const Fields& fields);
};

}  // namespace nmt::train
