#include "train/settings/resuming.h"

#include "base/diagnostics.h"

namespace nmt::train {
namespace {

std::string shown(const SettingSet& settings, const Flag& flag) {
  return settings.text(flag).empty() ? "none" : join_list(split_list(settings.text(flag)), ", ");
}

bool is_limit(const std::string& name) { return name == "max-updates" || name == "max-epochs" || name == "max-time"; }

}  // namespace

SettingSet settings_for_resuming(SettingSet given, const SettingSet& stored) {
  Fields kept = stored.texts();
  // New limits replace all the old ones, but for epochs that were chosen to go with a limit of time.
  const bool keeps_epochs =
      given->is_only_timed() && stored->max_seconds && !stored->max_updates && !stored.is_given(&Settings::max_epochs);
  if (given->has_limit() && !keeps_epochs) std::erase_if(kept, [](const auto& field) { return is_limit(field.first); });
  given.fill_from(SettingSet(kept, stored.chosen_names()));
  for (const Flag& flag : all_flags()) {
    if (flag.scope > Flag::Scope::run || flag.agrees(*stored, *given)) continue;
    if (flag.scope == Flag::Scope::fixed) {
      fail_usage("--{} is {}, but this run began with {} and cannot change it; restore it, or give another -o",
                 flag.name, shown(given, flag), shown(stored, flag));
    }
    const bool refits = is_limit(flag.name) && (given->schedule == Decay::linear || !given->warmup);
    note_later("--{} changes from {} to {}{}", flag.name, shown(stored, flag), shown(given, flag),
               refits ? "; the rest of the schedule is refitted to it" : "");
  }
  return given;
}

}  // namespace nmt::train
