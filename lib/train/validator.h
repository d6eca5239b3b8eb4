// Measures the current weights on held-out pairs, with the work shared among the ranks.
#pragma once

#include "score/tokenize.h"
#include "train/monitor/monitor.h"
#include "train/validation_plan.h"
#include "translate/engine.h"

namespace nmt::train {

// Every rank makes each call, and gets the same answer. Each throws Diverged if the weights are ruined.
class Validator {
 public:
  Validator(comm::Cluster& cluster, RunSetup& setup, Replica& replica, Monitor& monitor);

  bool is_due(const Progress& before, const Progress& now) const {
    return plan_.is_due(before, now, setup_.state.validation);
  }
  // Measures and logs every set. The first gives the result.
  Assessment validate(bool ends_run = false);
  // Tries a few pairs of this batch, as no loss has yet shown what the last update did to the weights.
  Assessment spot_check(const corpus::Batch& batch);

 private:
  using Pairs = std::span<const corpus::PairView>;

  Progress pace() const;
  checkpoint::ValidationScore score_of(const Validation& result) const;
  Pairs own_share(Pairs pairs) const;
  Pairs training_sample() const;
  Losses losses(Pairs pairs);
  Assessment assess(const Losses& losses) const;
  search::SearchOptions search_options() const;
  std::optional<std::vector<std::string>> translate(Pairs own);
  // Also gives the samples, if they are asked for.
  std::optional<MeasuredBleu> bleu(Pairs pairs, size_t set_number, std::vector<Sample>* shown);
  void add_translations(const ValidationSet& set, Validation& result);
  void add_final_scores(const ValidationSet& set, Validation& result);
  std::vector<Sample> samples(Pairs pairs, Pairs own, const std::vector<std::string>& own_translations);

  comm::Cluster& cluster_;
  RunSetup& setup_;
  Replica& replica_;
  Monitor& monitor_;
  ValidationPlan plan_;
  bool ranks_by_bleu_;
  std::vector<score::ScoreTokens> bleu_tokens_;  // for each set
  // The first pairs that the run trains on. Measured as a validation set is, they show what the model has memorised.
  corpus::Batch training_sample_;
  device::DeviceBuffer totals_;
  std::optional<translate::Engine> engine_;
};

}  // namespace nmt::train
