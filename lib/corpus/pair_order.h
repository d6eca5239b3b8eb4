// The order in which training reads the pairs of its folders. It follows from the seed alone, so any place in it can be
// reached by a seek, and it holds only a window of blocks in memory.
#pragma once

#include <memory>
#include <vector>

#include "base/names.h"
#include "corpus/shard_folder.h"

namespace nmt::corpus {

struct WeightedFolder {
  ShardFolder folder;
  double repeats = 1;  // how often each pair is seen in an epoch
};

// The next pair to be read. Mixing::shares counts the offset from the start of the epoch, and leaves the window at 0.
struct DataPosition {
  int64_t epoch = 0, window = 0, offset = 0;
  bool operator==(const DataPosition&) const = default;
};

enum class Mixing : uint8_t {
  blocks,  // one permutation of all blocks. Even for one folder, but of several a small one comes in bursts
  shares,  // a cursor for each folder, and turns in proportion to their weights
};
constexpr std::array<std::string_view, 2> names_of(Mixing /*any*/) { return {"blocks", "shares"}; }

struct OrderOptions {
  bool shuffle = true;
  uint64_t seed = 1;
  size_t window_blocks = 64;
};

class PairOrder {
 public:
  virtual ~PairOrder() = default;

  // The pair at the position, good until advance(). At the end of an epoch it is null, and the next epoch has begun.
  virtual const PairView* peek() = 0;
  // Passes the pair that peek() gave.
  virtual void advance() = 0;

  virtual DataPosition position() const = 0;
  virtual double epochs_read() const = 0;
};

std::unique_ptr<PairOrder> order_by_blocks(std::vector<WeightedFolder> folders, const OrderOptions& options,
                                           const DataPosition& start);
std::unique_ptr<PairOrder> order_by_shares(const std::vector<WeightedFolder>& folders, const OrderOptions& options,
                                           const DataPosition& start);

}  // namespace nmt::corpus
