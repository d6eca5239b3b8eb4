#include "train/run_state.h"

#include <limits>

namespace nmt::train {
namespace {

template <class State, class Visit>
void for_each_number(State& state, const Visit& visit) {
  visit("updates", state.moment.updates);
  visit("seconds", state.moment.seconds);
  visit("epochs", state.moment.epochs);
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
  visit("bad_updates", state.bad_updates);
  visit("stale_validations", state.stale_validations);
  visit("log_bytes", state.log_bytes);
}

}  // namespace

// A double holds each of the numbers exactly.
Fields RunState::to_fields() const {
  Fields fields{{"data", data_fingerprint}, {"valid", valid_fingerprint}};
  for_each_number(*this, [&](const char* name, auto value) { fields[name] = field_text(static_cast<double>(value)); });
  std::vector<std::string> merits;
  merits.reserve(best_merits.size());
  for (const double merit : best_merits) merits.push_back(field_text(merit));
  fields["best_merits"] = join_list(merits);
  return fields;
}

RunState RunState::from_fields(const Fields& fields) {
  RunState state{.data_fingerprint = text_field(fields, "data"), .valid_fingerprint = text_field(fields, "valid")};
  for_each_number(state, [&]<class T>(const char* name, T& value) {
    const double stored = number_field(fields, name);
    const double most =
        std::min(static_cast<double>(std::numeric_limits<T>::max()), std::is_same_v<T, float> ? 1e38 : 0x1p53);
    if (!(stored >= 0 && stored <= most)) fail("its field {} is out of range", name);
    value = static_cast<T>(stored);
  });
  for (const std::string& merit : split_list(text_field(fields, "best_merits")))
    state.best_merits.push_back(parse_number(merit));
  return state;
}

}  // namespace nmt::train
