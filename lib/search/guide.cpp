#include "search/guide.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace nmt::search {
namespace {

// These were chosen on software messages. Higher weights gain more BLEU, but let an example's meaning through.
constexpr double weight_of_same = 20, fall_with_distance = 6, sharpness = 2;
constexpr std::array weight_by_agreement{0.1, 0.3, 0.7, 1.0, 2.0};
// Between probabilities that are smaller still, a ratio is mere noise.
constexpr float least_log_prob = -10;
constexpr size_t most_hints = 16;

// How many tokens before a place agree with the last ones said. The starts of both count as two more.
size_t agreement(std::span<const int32_t> before, std::span<const int32_t> said) {
  const auto count = static_cast<size_t>(
      std::mismatch(before.rbegin(), before.rend(), said.rbegin(), said.rend()).first - before.rbegin());
  return count == before.size() && count == said.size() ? count + 2 : count;
}

}  // namespace

double Guide::Hint::gain(double log_prob) const {
  double sum = 0;
  for (const Voice& voice : voices)
    sum += voice.weight * std::exp(caution * sharpness * std::min(0.0, log_prob - voice.log_prob));
  return sum;
}

std::vector<Guide::Hint> Guide::hints(std::span<const int32_t> said) const {
  std::vector<Hint> found;
  for (const auto& [ids, log_probs, similarity] : examples_) {
    const double trust = weight_of_same * std::exp((similarity - 1) * fall_with_distance);
    for (size_t at = 0; at < ids.size(); ++at) {
      const std::span<const int32_t> before = std::span(ids).first(at);
      const size_t agreeing = std::min(agreement(before, said), weight_by_agreement.size() - 1);
      // An example that has a token once cannot ask for it again.
      if (agreeing < 2 && std::ranges::count(said, ids[at]) > std::ranges::count(before, ids[at])) continue;
      auto hint = std::ranges::find(found, ids[at], &Hint::token);
      if (hint == found.end()) hint = found.insert(hint, {.token = ids[at], .caution = caution});
      hint->voices.push_back({trust * weight_by_agreement[agreeing], std::max(log_probs[at], least_log_prob)});
      hint->weight += hint->voices.back().weight;
    }
  }
  std::ranges::stable_sort(found, std::greater(), &Hint::weight);
  found.resize(std::min(found.size(), most_hints));
  return found;
}

}  // namespace nmt::search
