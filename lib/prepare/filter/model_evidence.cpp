// A pair's fit is the mean log-probability of its target's subwords. What fit is good depends on the model, so the
// model also scores some decoys, and the evidence is how much nearer a pair is to the usual pair than to the usual
// decoy.
#include "prepare/filter/model_evidence.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "prepare/filter/statistics.h"
#include "translate/engine.h"

namespace nmt::prepare::filter {
namespace {

constexpr size_t pairs_at_once = 4096, most_model_decoys = 200;

using Texts = std::array<std::string_view, 2>;

// Sums of log-probabilities: of the subwords that the source has too, and of the others with the end of sentence.
struct Fit {
  float own_sum = 0, copied_sum = 0;
  float own = 0, copied = 0;  // how many; none if the pair is too long

  // A model finds copying easy. So a copied subword counts no higher than a translated one usually does.
  double mean(double usual) const { return (own_sum + std::min<double>(copied_sum, usual * copied)) / (own + copied); }
};

Fit fit_of(const translate::PairScore& scored) {
  Fit fit;
  if (std::isinf(scored.score)) return fit;
  for (size_t i = 0; i < scored.target.size(); ++i) {
    if (std::ranges::find(scored.source, scored.target[i]) == scored.source.end()) continue;
    fit.copied_sum += scored.log_probs[i];
    ++fit.copied;
  }
  const auto subwords = static_cast<float>(scored.target.size() + 1);
  fit.own = subwords - fit.copied;
  fit.own_sum = static_cast<float>(scored.score) * subwords - fit.copied_sum;
  return fit;
}

// Of those that the model could score.
template <class Measure>
std::vector<double> measures_of(std::span<const Fit> fits, const Measure& measure) {
  std::vector<double> values;
  for (const Fit& fit : fits) {
    if (fit.own > 0) values.push_back(measure(fit));
  }
  return values;
}

std::vector<Fit> fits_of(std::span<const Texts> pairs, translate::Engine& engine) {
  std::vector<Fit> fits;
  for (size_t start = 0; start < pairs.size(); start += pairs_at_once) {
    for (const translate::PairScore& scored :
         engine.score(pairs.subspan(start, std::min(pairs_at_once, pairs.size() - start))))
      fits.push_back(fit_of(scored));
  }
  return fits;
}

}  // namespace

ModelEvidence::ModelEvidence(const std::string& path, const device::DeviceRequest& request)
    : engine_(std::make_unique<translate::Engine>(translate::Model::load({{path}}, request), request.threads)) {}

ModelEvidence::~ModelEvidence() = default;

size_t ModelEvidence::add_to(std::span<Pair> pairs) {
  std::vector<Pair*> judged;
  std::vector<Texts> texts;
  for (Pair& pair : pairs) {
    if (pair.reason != Reason::none) continue;
    judged.push_back(&pair);
    texts.push_back({pair.sides[0].text, pair.sides[1].text});
  }
  const size_t count = judged.size();
  if (count < 2) return 0;
  Random random(1);
  while (texts.size() < count + std::min(most_model_decoys, 4 * count)) {
    const size_t one = random.below(count), other = (one + 1 + random.below(count - 1)) % count;
    texts.push_back({texts[one][0], texts[other][1]});
  }
  const std::vector<Fit> all = fits_of(texts, *engine_);
  const std::span<const Fit> fits = std::span(all).first(count), decoys = std::span(all).subspan(count);

  const double usual = median(measures_of(fits, [](const Fit& fit) { return fit.own_sum / fit.own; }));
  const auto mean = [&](const Fit& fit) { return fit.mean(usual); };
  const std::vector<double> of_decoys = measures_of(decoys, mean);
  // Half of the pairs may be noise.
  const double good = quantile(measures_of(fits, mean), 0.6), bad = median(of_decoys);
  // The log of the ratio of two normal densities. A model that cannot tell pairs from decoys has little say.
  const double slope = std::clamp((good - bad) / std::pow(std::max(spread(of_decoys), 0.5), 2), 0.25, 5.0);
  size_t too_long = 0;
  for (size_t i = 0; i < count; ++i) {
    too_long += fits[i].own > 0 ? 0 : 1;
    const double evidence = fits[i].own > 0 ? slope * (mean(fits[i]) - (good + bad) / 2) : 0;
    // Both judge the same words, so the corpus's surest verdicts are toned down before they are added.
    judged[i]->score = static_cast<float>(2 * std::asinh(judged[i]->score / 2) + (judged[i]->is_repeat ? 0 : evidence));
  }
  return too_long;
}

}  // namespace nmt::prepare::filter
