// Finds the texts that have most of a text's words, in their order.
#pragma once

#include <span>

#include "text/string_table.h"

namespace nmt::memory {

// Texts are numbered from 0 as they are added. Each is a pattern's key, and letter case is ignored.
class WordIndex {
 public:
  struct Near {
    int32_t text;
    double similarity;  // from 0 to 1; rare words count more
    // For each of its values, which of the other text's stands in its place; or -1.
    std::vector<int> values;
  };

  void add(std::string_view key);
  // The most similar first, and of equals the newest. Its time is bounded, whatever the number of texts.
  std::vector<Near> find(std::string_view key, size_t most, double least_similarity) const;

 private:
  using Words = std::span<const int32_t>;

  Words words_of(int32_t text) const { return Words(words_).subspan(ends_[text], ends_[text + 1] - ends_[text]); }
  float weight_of(int32_t word) const;
  std::vector<int32_t> candidates(Words words) const;
  Near compare(Words words, std::span<const float> weights, int32_t text) const;

  text::StringTable vocabulary_;
  std::vector<std::vector<int32_t>> texts_;  // that have each word, oldest first
  std::vector<int32_t> words_;               // of all texts
  std::vector<size_t> ends_{0};
};

}  // namespace nmt::memory
