#include "train/state/run_state.h"

#include <limits>

#include "base/units.h"

namespace nmt::train {
namespace {

template <class State, class Visit>
void for_each_number(State& state, const Visit& visit) {
  visit("updates", state.progress.updates);
  visit("seconds", state.progress.seconds);
  visit("epochs", state.progress.epochs);
  visit("epoch", state.position.epoch);
  visit("window", state.position.window);
  visit("offset", state.position.offset);
  visit("tokens", state.tokens);
  visit("skipped_pairs", state.skipped_pairs);
  visit("skipped_updates", state.skipped_updates);
  visit("loss_scale", state.step.loss_scale);
  visit("clean_updates", state.step.clean_updates);
  visit("adam_steps", state.step.adam_steps);
  visit("loss_scaled", state.loss_scaled);
  visit("scales_sum", state.scales_sum);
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
  position = round.position;
  step = after;
  tokens += round.target_tokens;
  skipped_pairs += round.skipped_pairs;
  skipped_updates += round.skipped_updates;
  skipped_in_a_row = round.skipped_updates == round.updates ? skipped_in_a_row + round.updates : 0;
}

void RunState::rank_on(const std::string& basis) {
  if (validation.basis == basis) return;
  validation.basis = basis;
  best_merits.clear();
  stale_validations = 0;
}

// A double holds each of the numbers exactly.
Fields RunState::to_fields() const {
  Fields fields{{"data", data_fingerprint}, {"valid", valid_fingerprint}, {"chosen", join_list(chosen_settings)},
                {"devices", devices},       {"precision", precision},     {"tuning", tuning}};
  for_each_number(*this, [&](const char* name, auto value) { fields[name] = field_text(static_cast<double>(value)); });
  // A release that knows neither would go on with other pairs, so this field gives the checkpoint a format it refuses.
  if (mixing != corpus::Mixing::blocks || transformed) fields["mixing"] = name_of(mixing);
  std::vector<std::string> merits;
  merits.reserve(best_merits.size());
  for (const double merit : best_merits) merits.push_back(field_text(merit));
  fields["valid_basis"] = validation.basis;
  fields["best_merits"] = join_list(merits);
  return fields;
}

RunState RunState::from_fields(Fields fields) {
  // Older checkpoints lack these.
  fields.insert({{"scales_sum", "0"},
                 {"skipped_in_a_row", "0"},
                 {"good_checkpoint", text_field(fields, "updates")},
                 {"precision", "wide"},
                 {"mixing", "blocks"}});
  for (const char* name : {"valid_loss_tokens", "valid_bleu_tokens", "valid_update", "valid_cost"})
    fields.emplace(name, "0");
  RunState state{.mixing = named_field<corpus::Mixing>(fields, "mixing"),
                 .data_fingerprint = text_field(fields, "data"),
                 .valid_fingerprint = text_field(fields, "valid"),
                 .chosen_settings = split_list(fields["chosen"]),
                 .devices = fields["devices"],
                 .precision = fields["precision"],
                 .tuning = fields["tuning"]};
  for_each_number(state, [&]<class T>(const char* name, T& value) {
    const double stored = number_field(fields, name);
    const double most =
        std::min(static_cast<double>(std::numeric_limits<T>::max()), std::is_same_v<T, float> ? 1e38 : 0x1p53);
    if (!(stored >= 0 && stored <= most)) fail("its field {} is out of range", name);
    value = static_cast<T>(stored);
  });
  state.validation.basis = fields["valid_basis"];
  for (const std::string& merit : split_list(text_field(fields, "best_merits")))
    state.best_merits.push_back(parse_number(merit));
  return state;
}

}  // namespace nmt::train
