// Changes the pairs of an update while training: augmentation, swapped sides and BPE-dropout.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "corpus/augmentations.h"
#include "corpus/batch_stream.h"
#include "corpus/word_table.h"

namespace nmt::corpus {

constexpr Code needs_tokenizer{"needs-tokenizer"}, has_no_merges{"has-no-merges"}, cannot_swap{"cannot-swap"};

struct TransformOptions {
  AugmentRates augment;
  double both_directions = 0;  // the epochs in which half of the pairs are swapped
  double bpe_dropout = 0;
  uint64_t seed = 1;
  int64_t max_length = INT64_MAX;  // a step that would make a side longer is left out

  bool any() const { return augment.any() || both_directions > 0 || bpe_dropout > 0; }
  // Such as "capitals 0.1, BPE-dropout 0.1".
  std::string describe() const;
};

// Throws UsageError, with the cause, for a transform that cannot work with this tokenizer or these pairs.
void check_transforms(const TransformOptions& options, const std::vector<WeightedFolder>& folders,
                      const tokenizer::Lexicon& lexicon);

// What becomes of a batch follows from the seed and its position alone. It keeps the number and order of its pairs.
class Transform {
 public:
  Transform(const TransformOptions& options, const std::vector<WeightedFolder>& folders,
            const tokenizer::Lexicon& lexicon, int workers = 1);
  ~Transform();

  // Calls with different workers may run at once.
  void apply(Batch& batch, int worker = 0);

 private:
  class Worker;

  TransformOptions options_;
  tokenizer::Lexicon lexicon_;
  WordTable words_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace nmt::corpus
