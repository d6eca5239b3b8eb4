// How strongly the words of sentences go with the words of their translations.
//
// Two words are associated by the correlation of their occurrences. If n of N pairs have the one, m the other and c
// both, it is (c - n m / N) / sqrt(n (1 - n / N) m (1 - m / N)).
//
// No table of word pairs is kept. For one word at a time, its sentences are visited to count what the other side has.
#pragma once

#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "base/pages.h"

namespace nmt::text {

// The numbers of a sentence's words, each once.
using WordIds = std::span<const uint32_t>;

struct Frequency {
  float share, scale;  // m / N, and 1 / sqrt(m (1 - m / N))
};

inline Frequency frequency_of(float count, float total) {
  return {count / total, count <= 0 ? 0 : 1 / std::sqrt(count * (1 - count / total))};
}

// The correlation, once it is multiplied by the first word's own scale. So it ranks that word's partners.
inline float association(int together, int count, Frequency partner) {
  return (static_cast<float>(together) - static_cast<float>(count) * partner.share) * partner.scale;
}

// For each word, the sentences that have it, in order.
struct Occurrences {
  std::vector<uint32_t> starts;  // of each word in `sentences`
  HugeVector<uint32_t> sentences;

  template <class WordsOfSentence>
  Occurrences(size_t word_count, size_t sentence_count, WordsOfSentence words_of) : starts(word_count + 1) {
    for (size_t sentence = 0; sentence < sentence_count; ++sentence) {
      for (const uint32_t word : words_of(sentence)) ++starts[word];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    sentences.resize(starts.back());
    for (size_t sentence = sentence_count; sentence-- > 0;) {
      for (const uint32_t word : words_of(sentence)) sentences[--starts[word]] = sentence;
    }
  }

  std::span<const uint32_t> of(size_t word) const {
    return std::span(sentences).subspan(starts[word], starts[word + 1] - starts[word]);
  }
};

// Counts the words in the translations of one word's sentences.
class PartnerCounts {
 public:
  explicit PartnerCounts(size_t word_count) : together_(word_count), partners_(word_count + 1) {}

  void add(WordIds translation) {
    size_t size = size_;
    for (const uint32_t partner : translation) {
      partners_[size] = partner;
      size += together_[partner]++ == 0 ? 1 : 0;
    }
    size_ = size;
  }
  // The words that were added.
  WordIds partners() const { return {partners_.data(), size_}; }
  int32_t& operator[](uint32_t partner) { return together_[partner]; }
  void clear() {
    for (const uint32_t partner : partners()) together_[partner] = 0;
    size_ = 0;
  }

 private:
  std::vector<int32_t> together_;
  std::vector<uint32_t> partners_;
  size_t size_ = 0;
};

}  // namespace nmt::text
