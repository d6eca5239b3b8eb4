#include "memory/word_index.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "memory/pattern.h"
#include "text/unicode.h"

namespace nmt::memory {
namespace {

// Of a look-up: the uses of words that are read, and the texts that are then compared.
constexpr size_t most_uses = 6000, most_candidates = 40, most_words = 200;

template <class Visit>
void visit_words(std::string_view key, const Visit& visit) {
  const std::string lower = text::to_lower(key);
  const std::vector<text::Range> words = text::split_words(lower);
  for (const text::Range& word : std::span(words).first(std::min(words.size(), most_words))) visit(word.in(lower));
}

}  // namespace

void WordIndex::add(std::string_view key) {
  const auto text = static_cast<int32_t>(ends_.size() - 1);
  visit_words(key, [&](std::string_view spelling) {
    const int32_t word = words_.emplace_back(vocabulary_.add(spelling));
    if (word == std::ssize(texts_)) texts_.emplace_back();
    if (texts_[word].empty() || texts_[word].back() != text) texts_[word].push_back(text);
  });
  ends_.push_back(words_.size());
}

// A small memory does not show which words are common, and there all count much the same.
float WordIndex::weight_of(int32_t word) const {
  const auto uses = static_cast<float>(word >= 0 ? texts_[word].size() : 0);
  return 1 + std::log((static_cast<float>(ends_.size()) + 100) / (uses + 1));
}

// Those with the greatest weight of common words. The rarest words are read first, and of a word the newest uses.
std::vector<int32_t> WordIndex::candidates(Words words) const {
  std::vector<int32_t> known;
  std::ranges::copy_if(words, std::back_inserter(known), [](int32_t word) { return word >= 0; });
  std::ranges::sort(known, {}, [&](int32_t word) { return std::pair(texts_[word].size(), word); });
  known.erase(std::unique(known.begin(), known.end()), known.end());
  using Tally = std::pair<int32_t, float>;
  std::vector<Tally> tallies;
  for (const int32_t word : known) {
    const size_t old = tallies.size(), count = std::min(texts_[word].size(), most_uses - old);
    const float weight = weight_of(word);
    for (const int32_t text : std::span(texts_[word]).last(count)) tallies.emplace_back(text, weight);
    std::ranges::inplace_merge(tallies, tallies.begin() + static_cast<int64_t>(old), {}, &Tally::first);
  }
  std::vector<std::pair<float, int32_t>> ranked;
  for (const auto& [text, weight] : tallies) {
    if (ranked.empty() || ranked.back().second != text) ranked.emplace_back(0, text);
    ranked.back().first += weight;
  }
  // A long text has many words by chance. Looking up each length would take longer than all the rest.
  const auto keep_best = [&](size_t count) {
    count = std::min(count, ranked.size());
    std::ranges::nth_element(ranked, ranked.begin() + static_cast<int64_t>(count), std::greater());
    ranked.resize(count);
  };
  keep_best(10 * most_candidates);
  for (auto& [weight, text] : ranked) weight /= static_cast<float>(words.size() + words_of(text).size());
  keep_best(most_candidates);
  std::vector<int32_t> texts(ranked.size());
  std::ranges::transform(ranked, texts.begin(), &std::pair<float, int32_t>::second);
  return texts;
}

// By the heaviest sequence of words that both have.
WordIndex::Near WordIndex::compare(Words words, std::span<const float> weights, int32_t text) const {
  const Words other = words_of(text);
  const size_t width = other.size() + 1;
  std::vector<float> common((words.size() + 1) * width);
  const auto at = [&](size_t i, size_t j) -> float& { return common[i * width + j]; };
  for (size_t i = 0; i < words.size(); ++i) {
    for (size_t j = 0; j < other.size(); ++j)
      at(i + 1, j + 1) = words[i] == other[j] ? at(i, j) + weights[i] : std::max(at(i, j + 1), at(i + 1, j));
  }
  const float own_weight = std::accumulate(weights.begin(), weights.end(), 0.0F);
  float other_weight = 0;
  for (const int32_t word : other) other_weight += weight_of(word);
  // Words that it lacks cost more than words that it has beyond.
  Near near{text, common.back() / (0.65 * own_weight + 0.35 * other_weight)};

  const int32_t value = vocabulary_.find({&Pattern::value_sign, 1});
  auto own_values = static_cast<int>(std::ranges::count(words, value));
  near.values.assign(std::ranges::count(other, value), -1);
  for (size_t i = words.size(), j = other.size(), values = near.values.size(); i > 0 && values > 0;) {
    // Of two places for a value, the earlier follows the words that agree.
    const bool drops_own = at(i - 1, j) >= at(i, j), is_same = !drops_own && at(i, j - 1) < at(i, j);
    if (is_same && words[i - 1] == value) near.values[values - 1] = own_values - 1;
    if ((is_same || drops_own) && words[--i] == value) --own_values;
    if (!drops_own && other[--j] == value) --values;
  }
  return near;
}

std::vector<WordIndex::Near> WordIndex::find(std::string_view key, size_t most, double least_similarity) const {
  std::vector<int32_t> words;
  std::vector<float> weights;
  visit_words(key,
              [&](std::string_view word) { weights.push_back(weight_of(words.emplace_back(vocabulary_.find(word)))); });
  std::vector<Near> found;
  for (const int32_t text : candidates(words)) {
    if (Near near = compare(words, weights, text); near.similarity >= least_similarity)
      found.push_back(std::move(near));
  }
  std::ranges::sort(found, std::greater(), [](const Near& near) { return std::pair(near.similarity, near.text); });
  found.resize(std::min(found.size(), most));
  return found;
}

}  // namespace nmt::memory
