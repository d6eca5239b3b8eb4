#include "train/state/run_state.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/units.h"

namespace nmt::train {
namespace {

template <class State, class Visit>
void for_each_number(State& state, const Visit& visit) {
  visit("updates", state.progress.updates);
  visit("seconds", state.progress.seconds);
  visit("epochs", state.progress.epochs);
  visit("tokens", state.tokens);
  visit("skipped_pairs", state.skipped_pairs);
  visit("skipped_updates", state.skipped_updates);
  visit("loss_scale", state.step.loss_scale);
  visit("clean_updates", state.step.clean_updates);
  visit("adam_steps", state.step.adam_steps);
  visit("loss_scaled", state.loss_scaled);
  visit("bad_updates", state.bad_updates);
  visit("skipped_in_a_row", state.skipped_in_a_row);
  visit("good_checkpoint", state.good_checkpoint);
  visit("stale_validations", state.stale_validations);
  visit("valid_loss_tokens", state.validation.subsets.loss_tokens);
  visit("valid_bleu_tokens", state.validation.subsets.bleu_tokens);
  visit("valid_update", state.validation.last_update);
  visit("valid_cost", state.validation.cost);
  visit("log_bytes", state.log_bytes);
}

}  // namespace

void RunState::advance(const Round& round, const device::StepState& after) {
  progress = round.end;
  step = after;
  tokens += round.target_tokens;
  skipped_pairs += round.skipped_pairs;
  skipped_updates += round.skipped_updates;
  skipped_in_a_row = round.skipped_updates == round.updates ? skipped_in_a_row + round.updates : 0;
}

bool RunState::rank_on(const std::string& basis) {
  if (validation.basis == basis) return false;
  validation.basis = basis;
  stale_validations = 0;
  return !std::exchange(best_merits, {}).empty();
}

bool RunState::enter(double merit, int64_t kept) {
  stale_validations = is_new_best(merit) ? 0 : stale_validations + 1;
  const auto place = std::ranges::lower_bound(best_merits, merit, std::greater()) - best_merits.begin();
  best_merits.insert(best_merits.begin() + place, merit);
  best_merits.resize(std::min(std::ssize(best_merits), std::max<int64_t>(kept, 1)));
  return place < kept;
}

// A double holds each of the numbers exactly.
Fields RunState::to_fields() const {
  Fields fields{{"data", data_fingerprint}, {"valid", valid_fingerprint}, {"chosen", join_list(chosen_settings)},
                {"devices", devices},       {"precision", precision},     {"tuning", tuning}};
  for_each_number(*this, [&](const char* name, auto value) { fields[name] = field_text(static_cast<double>(value)); });
  std::vector<std::string> merits;
  merits.reserve(best_merits.size());
  for (const double merit : best_merits) merits.push_back(field_text(merit));
  fields["valid_basis"] = validation.basis;
  fields["best_merits"] = join_list(merits);
  for (const auto& [name, factor] : rate_factors) fields["rate_factor." + name] = field_text(double{factor});
  return fields;
}

RunState RunState::from_fields(const Fields& fields) {
  RunState state{.data_fingerprint = text_field(fields, "data"),
                 .valid_fingerprint = text_field(fields, "valid"),
                 .chosen_settings = split_list(text_field(fields, "chosen")),
                 .devices = text_field(fields, "devices"),
                 .precision = text_field(fields, "precision"),
                 .tuning = text_field(fields, "tuning")};
  for_each_number(state, [&]<class T>(const char* name, T& value) {
    const double stored = number_field(fields, name);
    const double most =
        std::min(static_cast<double>(std::numeric_limits<T>::max()), std::is_same_v<T, float> ? 1e38 : 0x1p53);
    if (!(stored >= 0 && stored <= most)) fail("its field {} is out of range", name);
    value = static_cast<T>(stored);
  });
  state.validation.basis = text_field(fields, "valid_basis");
  for (const std::string& merit : split_list(text_field(fields, "best_merits")))
    state.best_merits.push_back(parse_number(merit));
  for (const auto& [name, factor] : fields_under(fields, "rate_factor."))
    state.rate_factors[name] = static_cast<float>(parse_number(factor));
  return state;
}

}  // namespace nmt::train
