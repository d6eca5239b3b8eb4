// The order in which training reads the pairs of its folders. It follows from the seed alone, so any place in it can be
// reached by a seek, and it holds only a window of blocks in memory.
#pragma once

#include <vector>

#include "corpus/folder_cursor.h"

namespace nmt::corpus {

struct WeightedFolder {
  ShardFolder folder;
  double repeats = 1;  // how often each pair is seen in an epoch
};

// The folders take turns, so that any stretch of the order has each in its share. Unshuffled, they follow one another.
class PairOrder {
 public:
  // `start` is a value of epochs_read().
  PairOrder(const std::vector<WeightedFolder>& folders, const OrderOptions& options, double start = 0);

  // The next pair, good until advance(). At the end of an epoch it is null, and the next epoch has begun.
  const PairView* peek();
  // Passes the pair that peek() gave.
  void advance();
  double epochs_read() const;

 private:
  struct Lane {
    FolderCursor cursor;
    int64_t turns, taken = 0;  // in an epoch
  };

  void choose_next();
  void seek(int64_t offset);

  bool takes_turns_;
  std::vector<Lane> lanes_;
  size_t next_ = 0;
  int64_t epoch_pairs_ = 0, epoch_ = 0, offset_ = 0;
};

}  // namespace nmt::corpus
