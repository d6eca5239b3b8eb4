#include "model/softmax_sample.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/random.h"
#include "base/rounding.h"

namespace nmt::model {

SoftmaxSample draw_softmax_sample(const ModelConfig& config, std::span<const int32_t> targets, double share,
                                  uint64_t key) {
  std::vector<uint8_t> is_target(config.vocabulary);
  is_target[end_of_sentence] = 1;
  for (const int32_t id : targets) is_target[id] = 1;
  const int32_t first = config.first_output();
  const int64_t outputs = config.vocabulary - first, needed = std::ranges::count(is_target, 1);
  const int64_t others = outputs - needed, step = divide_up(std::bit_ceil(static_cast<uint32_t>(outputs)), 64);
  const int64_t size = round_up(needed + std::llround(std::ceil(share * static_cast<double>(others))), step);
  if (size >= outputs) return {};

  // Evenly spaced from a random start. Ids roughly follow frequency, so each sample has common and rare ones alike.
  const int64_t drawn = size - needed;
  const float log_weight = std::log(static_cast<float>(others) / static_cast<float>(drawn));
  auto credit = static_cast<int64_t>(Random(key).below(others));
  SoftmaxSample sample{.columns = std::vector<int32_t>(config.vocabulary, -1)};
  for (int32_t id = first; id < config.vocabulary; ++id) {
    if (is_target[id] == 0) {
      credit += drawn;
      if (credit < others) continue;
      credit -= others;
    }
    sample.columns[id] = static_cast<int32_t>(sample.rows.size());
    sample.rows.push_back(id - first);
    sample.log_weights.push_back(is_target[id] == 0 ? log_weight : 0);
  }
  return sample;
}

// The distinct tokens of a text follow Heaps' law.
double typical_softmax_size(const ModelConfig& config, double share, int64_t tokens) {
  const double distinct = std::min(1.5 * std::pow(tokens, 0.8), config.vocabulary / 2.0);
  return distinct + share * (config.vocabulary - distinct);
}

}  // namespace nmt::model
