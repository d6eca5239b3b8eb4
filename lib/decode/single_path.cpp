#include "decode/single_path.h"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <numeric>

namespace nmt::decode {
namespace {

// The rows of `frontier` whose next token, in `ids`, does not end them.
model::Frontier continue_with(const model::Frontier& frontier, std::span<const int32_t> ids) {
  model::Frontier next;
  for (int32_t row = 0; row < std::ssize(ids); ++row) {
    if (ids[row] == model::end_of_sentence) continue;
    next.sentences.push_back(frontier.sentences[row]);
    next.parents.push_back(row);
    next.tokens.push_back(ids[row]);
  }
  return next;
}

}  // namespace

size_t draw_index(std::span<const float> weights, Random& random) {
  if (weights.size() == 1) return 0;
  std::array<double, 16> sums{};
  const size_t size = divide_up(std::ssize(weights), std::ssize(sums));
  const auto part = [&](size_t index) {
    return weights.subspan(index * size, std::min(size, weights.size() - index * size));
  };
  for (size_t i = 0; i * size < weights.size(); ++i) sums[i] = std::reduce(part(i).begin(), part(i).end(), 0.0);
  double rest = random.uniform() * std::accumulate(sums.begin(), sums.end(), 0.0);
  size_t chosen = 0;
  for (size_t i = 0; i < sums.size() && rest >= 0; rest -= sums[i++]) {
    if (sums[i] > 0) chosen = i;
  }
  return chosen * size + draw_index(part(chosen), random);
}

// The end of sentence takes the place of the last of the `top_k` others if it is as likely.
Sampler::Choice Sampler::choose_among_best(const Ranking& ranking, int64_t row, Turn turn) {
  const auto log_probs = std::span(ranking.log_probs).subspan(row * ranking.choices, ranking.choices);
  size_t place = 0;
  if (!turn.must_end) {
    const bool has_room = ranking.choices <= options_.top_k;
    const bool with_end = turn.may_end && (has_room || log_probs.front() >= log_probs.back());
    const auto best = log_probs.subspan(with_end ? 0 : 1, log_probs.size() - (with_end && has_room ? 0 : 1));
    const float most = *std::max_element(best.begin(), best.end());
    weights_.clear();
    for (const float log_prob : best)
      weights_.push_back(static_cast<float>(std::exp((log_prob - most) / options_.temperature)));
    place = (with_end ? 0 : 1) + draw_index(weights_, turn.random);
  }
  return {ranking.ids[row * ranking.choices + place], log_probs[place]};
}

Sampler::Choice Sampler::choose_among_all(std::span<const float> probabilities, Turn turn) {
  size_t id = model::end_of_sentence;
  if (!turn.must_end) {
    weights_.assign(probabilities.begin(), probabilities.end());
    std::fill_n(weights_.begin(), predictor_.first_id(), 0);
    if (turn.may_end) weights_[model::end_of_sentence] = probabilities[model::end_of_sentence];
    weights_.back() = std::max(weights_.back(), FLT_MIN);  // for a model that is sure of what it may not say
    if (options_.temperature != 1) {
      const float most = *std::max_element(weights_.begin(), weights_.end());
      const auto power = static_cast<float>(1 / options_.temperature);
      for (float& weight : weights_) weight = std::pow(weight / most, power);
    }
    id = draw_index(weights_, turn.random);
  }
  return {static_cast<int32_t>(id), std::log(std::max(probabilities[id], FLT_MIN))};
}

std::vector<Hypotheses> Sampler::decode(std::span<const model::Example> batch) {
  std::vector<Hypotheses> results(batch.size(), Hypotheses(1));
  std::vector<bool> has_shown(batch.size());
  const size_t vocabulary = predictor_.vocabulary();
  model::Frontier frontier = first_frontier(batch.size());
  for (int32_t step = 0; !frontier.tokens.empty(); ++step) {
    const Ranking* const ranking = options_.top_k > 0 ? &predictor_.rank(frontier, choices_) : nullptr;
    const std::span<float> all = ranking != nullptr ? std::span<float>() : predictor_.probabilities(frontier);
    std::vector<int32_t> ids(frontier.tokens.size());
    for (int64_t row = 0; row < std::ssize(ids); ++row) {
      const int32_t sentence = frontier.sentences[row];
      const Turn turn{Random(mix(batch[sentence].key, step)), has_shown[sentence],
                      step + 1 >= length_limit(batch[sentence])};
      const Choice choice = ranking != nullptr ? choose_among_best(*ranking, row, turn)
                                               : choose_among_all(all.subspan(row * vocabulary, vocabulary), turn);
      Hypothesis& hypothesis = results[sentence].front();
      hypothesis.score += choice.log_prob;
      ids[row] = choice.id;
      if (choice.id == model::end_of_sentence) {
        hypothesis.score = normalised(hypothesis.score, step + 1);
      } else {
        hypothesis.ids.push_back(choice.id);
        if (shows(choice.id)) has_shown[sentence] = true;
      }
    }
    frontier = continue_with(frontier, ids);
  }
  return results;
}

int32_t PairScorer::length_limit(const model::Example& example) const {
  return static_cast<int32_t>(example.target.size()) + 1;
}

std::vector<Hypotheses> PairScorer::decode(std::span<const model::Example> batch) {
  std::vector<double> sums(batch.size());
  model::Frontier frontier = first_frontier(batch.size());
  for (size_t step = 0; !frontier.tokens.empty(); ++step) {
    std::vector<int32_t> ids;
    for (const int32_t sentence : frontier.sentences) {
      const std::span<const int32_t> target = batch[sentence].target;
      ids.push_back(step < target.size() ? target[step] : model::end_of_sentence);
    }
    const std::span<const float> log_probs = predictor_.log_probs_of(frontier, ids);
    for (size_t row = 0; row < ids.size(); ++row) sums[frontier.sentences[row]] += log_probs[row];
    frontier = continue_with(frontier, ids);
  }
  std::vector<Hypotheses> results(batch.size());
  for (size_t i = 0; i < batch.size(); ++i) {
    const std::span<const int32_t> target = batch[i].target;
    results[i].push_back({{target.begin(), target.end()}, normalised(sums[i], target.size() + 1)});
  }
  return results;
}

}  // namespace nmt::decode
