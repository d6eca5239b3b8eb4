// The sentences of each update, which follow from the seed and the data position alone.
#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "corpus/pair_order.h"

namespace nmt::corpus {

constexpr Code all_pairs_too_long{"all-pairs-too-long"};

// The pairs of one update. Filling it again reuses its memory.
struct Batch {
  std::vector<int32_t> ids;                      // the source and target of each pair in turn
  std::vector<PairView> pairs;                   // into `ids`
  int64_t source_tokens = 0, target_tokens = 0;  // with the ends of sentences
  int64_t skipped = 0;                           // pairs passed over for their length
  double epochs = 0;                             // that have been read at its end

  Batch() = default;
  Batch(Batch&&) = default;
  Batch& operator=(Batch&&) = default;

  // To fill it: clear_pairs(), add() each pair, and then finish(), which makes `pairs`.
  void clear_pairs();
  void add(const PairView& pair);
  void finish();

 private:
  std::vector<size_t> lengths_;
};

// Cuts the order of the pairs into batches. A batch never spans two epochs.
class BatchStream {
 public:
  struct Options {
    int64_t batch_tokens = 0;  // target tokens; a batch has at least one pair
    int64_t max_length = 0;
    bool shuffle = true;
    uint64_t seed = 1;
    size_t window_blocks = 64;
  };

  // `start` is the `epochs` of a batch, after which the stream goes on.
  BatchStream(const std::vector<WeightedFolder>& folders, const Options& options, double start = 0);

  void next(Batch& batch);

 private:
  // Moves on to the next pair that is short enough. Returns null if that has begun a new epoch.
  const PairView* settle(int64_t& skipped);

  Options options_;
  std::string first_path_;
  bool sampled_;  // whether an epoch takes only a part of some folder
  PairOrder order_;
};

}  // namespace nmt::corpus
