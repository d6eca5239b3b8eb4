#include "train/monitor/misfit.h"

#include <cmath>

#include "base/diagnostics.h"

namespace nmt::train {

void warn_of_misfit(const RunSetup& setup, const Round& round) {
  constexpr double updates_to_judge = 5;
  const double before = round.end.updates - static_cast<double>(round.updates);
  if (before >= updates_to_judge || round.end.updates < updates_to_judge) return;
  const Settings& settings = *setup.settings;
  const double updates = settings.limits().expected_updates(round.end, setup.data.epoch_updates(settings));
  if (settings.warmup && static_cast<double>(*settings.warmup) > updates) {
    warn("this run will end after about {}, within its warm-up of {}; give --warmup auto, or a higher limit",
         format_count(std::llround(updates), "update"), format_count(*settings.warmup));
  }
  const double tokens = updates * static_cast<double>(settings.batch_tokens);
  const bool ends_by_time =
      settings.max_seconds && !settings.max_updates && !setup.settings.is_given(&Settings::max_epochs);
  const bool was_fitted = settings.arch == Preset::automatic && !setup.settings.is_given(&Settings::width);
  if (ends_by_time && !was_fitted && setup.origin == Origin::fresh && tokens < layer_parameters(settings) / 2) {
    warn(
        "--max-time allows about {}, too few for a model of this size; leave out --arch and the sizes, or give more "
        "time",
        format_count(std::llround(tokens), "target token"));
  }
}

}  // namespace nmt::train
