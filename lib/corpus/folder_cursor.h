// Reads one folder round and round. Each pass has every pair once, in an order of its own.
#pragma once

#include <vector>

#include "corpus/shard_folder.h"

namespace nmt::corpus {

struct OrderOptions {
  bool shuffle = true;
  uint64_t seed = 1;
  size_t window_blocks = 64;
};

// A pass permutes the blocks, and shuffles the pairs within each window of blocks.
class FolderCursor {
 public:
  FolderCursor(ShardFolder folder, const OrderOptions& options) : folder_(std::move(folder)), options_(options) {}

  // The pair with this number, counted over all passes. It is good until a pair of another window is asked for.
  const PairView& at(uint64_t number) {
    if (number - window_start_ >= window_.size()) load_window_of(number);
    return window_[number - window_start_];
  }

 private:
  void load_window_of(uint64_t number);

  ShardFolder folder_;
  OrderOptions options_;
  uint64_t planned_pass_ = UINT64_MAX;
  std::vector<uint32_t> plan_;          // the blocks of that pass
  std::vector<uint64_t> pairs_before_;  // each window of the plan, and then its end
  std::vector<PairBlock> blocks_;
  std::vector<PairView> window_;
  uint64_t window_start_ = 0;
};

}  // namespace nmt::corpus
