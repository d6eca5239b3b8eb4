// All that a run must remember, beside its weights and moments, to go on exactly as if it had never stopped.
#pragma once

#include "base/fields.h"
#include "corpus/batch_stream.h"
#include "device/scalar_rules.h"
#include "train/span.h"

namespace nmt::train {

struct RunState {
  Moment moment;
  corpus::DataPosition position;
  int64_t tokens = 0, skipped_pairs = 0, skipped_updates = 0;
  device::StepState step;
  bool loss_scaled = false;         // whether step.loss_scale was in use
  int64_t bad_updates = 0;          // in a row
  std::vector<double> best_merits;  // best first
  int64_t stale_validations = 0;    // since the best
  int64_t log_bytes = 0;
  std::string data_fingerprint, valid_fingerprint;

  int64_t update() const { return static_cast<int64_t>(moment.updates); }

  Fields to_fields() const;
  // Throws Error.
  static RunState from_fields(const Fields& fields);
};

}  // namespace nmt::train
