#include "train/settings/fine_tuning.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace nmt::train {
namespace {

// About a hundred updates an epoch. Below 512 tokens, the optimizer takes as long as the gradient.
int64_t batch_for(const CorpusSize& corpus, int64_t most) {
  const double tokens = std::clamp(corpus.target_tokens / 100, 512.0, static_cast<double>(most));
  return std::min(static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(tokens * 0.75))), most);
}

// The median, over the inner matrices, of the root of their mean square.
double typical_weight(const checkpoint::Checkpoint& origin) {
  std::vector<double> sizes;
  for (const model::NamedParam& tensor : origin.layout().tensors()) {
    if (tensor.role != model::Role::matrix) continue;
    double squares = 0;
    origin.read_parameter(tensor, [&](std::span<const float> values) {
      squares += std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
    });
    sizes.push_back(std::sqrt(squares / static_cast<double>(tensor.size())));
  }
  std::ranges::sort(sizes);
  return sizes.at(sizes.size() / 2);
}

}  // namespace

bool has_own_preset(const checkpoint::CheckpointHeader& origin) {
  return origin.settings.contains("arch") &&
         origin.config.conventions == conventions_of(named_field<Preset>(origin.settings, "arch"));
}

Recipe recipe_for_own_model(Recipe recipe, const CorpusSize& corpus) {
  const int64_t batch = batch_for(corpus, recipe.batch_tokens);
  recipe.lr *= 0.5 * std::sqrt(static_cast<double>(batch) / static_cast<double>(recipe.batch_tokens));
  recipe.batch_tokens = batch;
  recipe.schedule = Decay::linear;
  recipe.warmup.reset();
  return recipe;
}

// Adam moves a weight by about the rate, however large that weight is, and T5's are ten times the size of Marian's. So
// the rate is a share of the typical weight. A wider model sums more of these moves, and a larger batch is less noisy.
Recipe recipe_for_imported_model(const checkpoint::Checkpoint& origin, const CorpusSize& corpus) {
  constexpr double share = 0.004, usual_width = 512, usual_batch = 1024;
  const int64_t batch = batch_for(corpus, 4096);
  const double factor =
      std::sqrt(usual_width / origin.header().config.width * std::min(static_cast<double>(batch) / usual_batch, 1.0));
  return {.batch_tokens = batch,
          .optimizer = OptimizerKind::adamw,
          .lr = std::max(share * factor * typical_weight(origin), 1e-6),
          .schedule = Decay::linear,
          .beta2 = 0.98F,
          .epsilon = 1e-8F,
          .clip = 1,
          .dropout = 0.05F};  // The rule of `auto` is for weights that have only this corpus to learn from.
}

}  // namespace nmt::train
