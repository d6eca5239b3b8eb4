// --arch auto: the size of the model and its recipe, from the corpus and from how much training the job can do.
#pragma once

#include <functional>

#include "train/settings/setting_set.h"

namespace nmt::train {

// Of one epoch.
struct CorpusSize {
  double pairs = 0;
  double target_tokens = 0;  // with the ends of sentences
};

// What is known of the devices.
struct Capacity {
  bool has_gpu = false;
  // Target tokens a second over all ranks, with the sizes of these settings. It is asked only if depends_on_speed().
  std::function<double(const Settings&)> speed;
  // Whether the memory is enough for these sizes. If absent, it is.
  std::function<bool(const Settings&)> fits;
};

// Whether the run's limit is one of time, or is still to be chosen.
bool depends_on_speed(const SettingSet& settings);
// That limit of time, or else how long a user would wait for a corpus of this size.
double planned_seconds(const SettingSet& settings, const CorpusSize& corpus);

// The target tokens that the limits allow.
double tokens_within_limits(const SettingSet& settings, const CorpusSize& corpus, const Capacity& capacity);

// The weights of the layers, which leaves out the embedding.
double layer_parameters(const Settings& settings);

// Sets the sizes and the batch, where the user has not, and a limit if there is none. It may be called again when more
// is known. Returns the reason, as a phrase for the user.
std::string choose_size(SettingSet& settings, const CorpusSize& corpus, const Capacity& capacity);

}  // namespace nmt::train
