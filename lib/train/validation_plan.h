// When to validate, and on how much text, so that all validation takes under 3% of a run.
// Costs are counted in tokens of training, not timed, so the plan is the same on any ranks and across a resume.
#pragma once

#include <span>
#include <vector>

#include "corpus/shard_folder.h"
#include "train/settings/settings.h"

namespace nmt::train {

// The most target tokens of each validation set that are used; 0 before the first validation.
struct Subsets {
  int64_t loss_tokens = 0, bleu_tokens = 0;
};

// What a run remembers of its validations, beside their scores.
struct ValidationState {
  Subsets subsets;
  int64_t last_update = 0;
  double cost = 0;    // of all so far, in tokens of training
  std::string basis;  // of the scores that are ranked; see ValidationScore
};

class ValidationPlan {
 public:
  // `set_tokens` has the target tokens of each validation set. A sampled softmax leaves `work_share` of the arithmetic
  // of training.
  ValidationPlan(const Settings& settings, std::vector<int64_t> set_tokens, double epoch_updates,
                 double work_share = 1);

  // Apart from the one that ends the run.
  bool is_due(const Progress& before, const Progress& now, const ValidationState& state) const;
  // Books a validation at `update`, and settles the subsets for it. `pace` tells how long the run will be.
  void begin(int64_t update, const Progress& pace, ValidationState& state) const;
  // Of the sample of training pairs that is measured beside the first set.
  int64_t training_sample_tokens(const Subsets& subsets) const;

 private:
  double budget(double updates) const;
  double cost(const Subsets& subsets) const;
  Subsets affordable(const Progress& pace) const;
  Subsets subsets(const Progress& pace, const ValidationState& state) const;

  const Settings& settings_;
  std::vector<int64_t> set_tokens_;
  double epoch_updates_, work_share_;
};

// A fixed subset with about so many target tokens and the same spread of lengths, shortest first; at least
// `fewest` pairs. If all fit, it is all of them, in their order.
std::vector<corpus::PairView> evenly_chosen(std::span<const corpus::PairView> pairs, int64_t tokens, size_t fewest);

}  // namespace nmt::train
