#include "train/validation_plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace nmt::train {
namespace {

// Of the run. It leaves a margin under 3%, as the costs below are estimates.
constexpr double validation_share = 0.025;
// What a target token costs, where one of training costs 1. A greedy search may run on to its limit of length.
constexpr double loss_cost = 0.33, greedy_cost = 0.8, beam_cost = 2;
// A search takes its steps however few the sentences are, and a best validation saves a checkpoint.
constexpr double search_overhead = 300, save_cost = 300;

// The whole sets are used if at least `fewest_whole` validations of them fit, and else subsets for `with_subsets`.
constexpr double wanted_validations = 12, fewest_whole = 6, with_subsets = 8;
constexpr Subsets smallest_subsets{.loss_tokens = 1000, .bleu_tokens = 250};
constexpr int64_t whole_set = int64_t{1} << 50;

int64_t as_tokens(double tokens, int64_t least) {
  return static_cast<int64_t>(std::clamp(tokens, static_cast<double>(least), static_cast<double>(whole_set)));
}

// As the limit of a run that is one interval long.
Limits one_interval(const Interval& interval) {
  if (interval.length == 0) return {};
  if (interval.measure == &Progress::seconds) return {.seconds = interval.length};
  return interval.measure == &Progress::epochs ? Limits{.epochs = interval.length} : Limits{.updates = interval.length};
}

}  // namespace

ValidationPlan::ValidationPlan(const Settings& settings, std::vector<int64_t> set_tokens, double epoch_updates,
                               double work_share)
    : settings_(settings), set_tokens_(std::move(set_tokens)), epoch_updates_(epoch_updates), work_share_(work_share) {}

// Frozen parameters make training cheaper, and validation no cheaper.
double ValidationPlan::budget(double updates) const {
  return validation_share * work_share_ * updates * static_cast<double>(settings_.batch_tokens) *
         (settings_.freezes() ? 0.6 : 1);
}

int64_t ValidationPlan::training_sample_tokens(const Subsets& subsets) const {
  const int64_t first = set_tokens_.front();
  return std::min<int64_t>(subsets.loss_tokens < first ? subsets.loss_tokens / 4 : first, 4096);
}

double ValidationPlan::cost(const Subsets& subsets) const {
  const double search_cost = settings_.valid_metric == checkpoint::Metric::bleu ? beam_cost : greedy_cost;
  double total = save_cost + loss_cost * static_cast<double>(training_sample_tokens(subsets));
  for (const int64_t tokens : set_tokens_) {
    total += loss_cost * static_cast<double>(std::min(tokens, subsets.loss_tokens)) + search_overhead +
             search_cost * static_cast<double>(std::min(tokens, subsets.bleu_tokens));
  }
  return total;
}

// BLEU gets a third of what a validation may cost, and the loss the rest.
Subsets ValidationPlan::affordable(const Progress& pace) const {
  if (settings_.valid_metric == checkpoint::Metric::bleu) return {whole_set, whole_set};
  const auto sets = static_cast<double>(set_tokens_.size());
  const auto fitted = [&](double updates) {
    const double third = (budget(updates) - save_cost - sets * search_overhead) / sets / 3;
    const double loss_tokens = 2 * third / loss_cost;
    return Subsets{as_tokens(loss_tokens - std::min(loss_tokens / 5, 4096.0), smallest_subsets.loss_tokens),
                   as_tokens(third / greedy_cost, smallest_subsets.bleu_tokens)};
  };
  const double updates = settings_.limits().expected_updates(pace, epoch_updates_);
  if (const std::optional<Interval>& every = settings_.valid_every) {
    const double between = std::min(updates, one_interval(*every).expected_updates(pace, epoch_updates_));
    return {whole_set, fitted(between).bleu_tokens};
  }
  // In a long run, a larger subset for BLEU would only push the validations apart.
  Subsets chosen{fitted(updates / with_subsets).loss_tokens,
                 fitted(std::min(updates / with_subsets, 2000.0)).bleu_tokens};
  const int64_t largest = std::ranges::max(set_tokens_);
  if (fewest_whole * cost({largest, chosen.bleu_tokens}) <= budget(updates))
    chosen.loss_tokens = std::max(chosen.loss_tokens, largest);
  return chosen;
}

// They stay as they are, so that scores can be compared, unless the run has become much longer than it was to be.
Subsets ValidationPlan::subsets(const Progress& pace, const ValidationState& state) const {
  const Subsets fresh = affordable(pace);
  const auto kept = [](int64_t old, int64_t now) { return now / 4 >= old ? now : old; };
  return {kept(state.subsets.loss_tokens, fresh.loss_tokens), kept(state.subsets.bleu_tokens, fresh.bleu_tokens)};
}

// What is left of the budget is spread evenly over what is left of the run, so the last interval ends with it.
bool ValidationPlan::is_due(const Progress& before, const Progress& now, const ValidationState& state) const {
  if (set_tokens_.empty()) return false;
  if (settings_.valid_every) return settings_.valid_every->ends_between(before, now);
  const double updates = settings_.limits().expected_updates(now, epoch_updates_);
  const auto last = static_cast<double>(state.last_update);
  const double left = updates - last, epoch = std::clamp(epoch_updates_, 200.0, 2000.0);
  const double wanted = std::round(left / std::min(updates / wanted_validations, epoch));
  double count = std::min(wanted, std::floor((budget(updates) - state.cost) / cost(subsets(now, state)) + 0.2));
  // Whoever chooses checkpoints by BLEU has accepted its cost.
  if (settings_.valid_metric == checkpoint::Metric::bleu) count = std::max(count, std::round(left / epoch));
  return count > 1 && now.updates >= last + left / count;
}

void ValidationPlan::begin(int64_t update, const Progress& pace, ValidationState& state) const {
  state.subsets = subsets(pace, state);
  state.last_update = update;
  state.cost += cost(state.subsets);
}

std::vector<corpus::PairView> evenly_chosen(std::span<const corpus::PairView> pairs, int64_t tokens, size_t fewest) {
  std::vector<corpus::PairView> all(pairs.begin(), pairs.end()), chosen;
  double total = 0;
  for (const corpus::PairView& pair : all) total += static_cast<double>(pair.target.size() + 1);
  const double share = std::min(static_cast<double>(tokens) / std::max(total, 1.0), 1.0);
  const size_t count = std::max(static_cast<size_t>(share * static_cast<double>(all.size())), fewest);
  if (count >= all.size()) return all;
  std::ranges::stable_sort(all, {}, [](const corpus::PairView& pair) { return pair.target.size(); });
  chosen.reserve(count);
  for (size_t i = 0; i < count; ++i) chosen.push_back(all[(2 * i + 1) * all.size() / (2 * count)]);
  return chosen;
}

}  // namespace nmt::train
