// Divides the pairs of an update among the ranks, and a rank's pairs into micro-batches.
// Neither changes the update.
#pragma once

#include <span>

#include "corpus/shard_folder.h"

namespace nmt::corpus {

// The predicted work of a pair, in any unit. Lengths include the end of the sentence.
struct PairCost {
  double source = 1, target = 1;                             // for each token
  double source_squared = 0, target_squared = 0, cross = 0;  // for each pair of tokens that attend to each other

  double operator()(const PairView& pair) const;
};

struct PairRange {
  size_t begin = 0, end = 0;
  double cost = 0;
};

// One rank's pairs, when each rank gets cost in proportion to its speed. The range may be empty.
PairRange rank_share(std::span<const PairView> pairs, const PairCost& cost, std::span<const double> speeds, int rank);

// How many of these pairs the next micro-batch takes: at least one, else at most `micro_tokens` on each side.
// They come out nearly equal, as communication hides only behind the first and the last.
size_t next_micro_batch_size(std::span<const PairView> pairs, int64_t micro_tokens);

}  // namespace nmt::corpus
