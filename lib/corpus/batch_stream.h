// The sentences of each update, which follow from the seed and the data position alone.
#pragma once

#include <vector>

#include "corpus/shard_folder.h"

namespace nmt::corpus {

struct WeightedFolder {
  ShardFolder folder;
  double repeats = 1;  // how often each pair is seen in an epoch; a fraction samples anew in each
};

// The next pair to be read. Moving there is a seek: it reads one window.
struct DataPosition {
  int64_t epoch = 0, window = 0, offset = 0;
  bool operator==(const DataPosition&) const = default;
};

// The pairs of one update. Filling it again reuses its memory.
struct Batch {
  std::vector<int32_t> ids;                      // the source and target of each pair in turn
  std::vector<PairView> pairs;                   // into `ids`
  int64_t source_tokens = 0, target_tokens = 0;  // with the ends of sentences
  int64_t skipped = 0;                           // pairs passed over for their length
  DataPosition end;
  double epochs = 0;  // that have been read at `end`

  Batch() = default;
  Batch(Batch&&) = default;
  Batch& operator=(Batch&&) = default;
};

// An epoch permutes the blocks of all folders, and then shuffles the pairs within each window of blocks. So memory
// does not grow with the corpus. A batch never spans two epochs.
class BatchStream {
 public:
  struct Options {
    int64_t batch_tokens = 0;  // target tokens; a batch has at least one pair
    int64_t max_length = 0;
    bool shuffle = true;
    uint64_t seed = 1;
    size_t window_blocks = 64;
  };

  BatchStream(std::vector<WeightedFolder> folders, const Options& options, const DataPosition& start = {});

  void next(Batch& batch);

 private:
  struct BlockRef {
    uint32_t folder, block;
    float share;  // of its pairs that this epoch takes
  };

  void plan_epoch();
  void load_window();
  // Moves on to the next pair that is short enough. Returns false if that has begun a new epoch.
  bool settle(int64_t& skipped);
  double epochs_read() const;

  std::vector<WeightedFolder> folders_;
  Options options_;
  DataPosition position_;
  std::vector<BlockRef> plan_;
  std::vector<double> pairs_before_;  // each window of the plan, and then its end
  std::vector<PairBlock> blocks_;
  std::vector<PairView> window_;
  std::vector<size_t> lengths_;  // of the sentences of the batch in the making
};

}  // namespace nmt::corpus
