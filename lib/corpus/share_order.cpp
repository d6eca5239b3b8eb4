// Mixing::shares: the folders take turns, so that any stretch of the order has each in its share.
//
// A folder that gives n pairs to an epoch has its k-th turn at the time (k + 1/2) / n. An epoch is all the turns in the
// order of their times, so the offset alone says how many pairs each folder has given.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/hash.h"
#include "corpus/folder_cursor.h"

namespace nmt::corpus {
namespace {

// A folder's part of the window is its share of the pairs, but no less than this, so that a sorted folder is mixed.
constexpr size_t fewest_window_blocks = 8;

class ShareOrder : public PairOrder {
 public:
  ShareOrder(const std::vector<WeightedFolder>& folders, const OrderOptions& options, const DataPosition& start)
      : position_(start) {
    for (const WeightedFolder& folder : folders) epoch_pairs_ += turns_of(folder);
    if (start.window != 0 || start.offset > epoch_pairs_) fail("the saved data position lies outside these shards");
    for (const WeightedFolder& folder : folders) {
      const int64_t turns = turns_of(folder);
      const size_t blocks =
          std::max(options.window_blocks * turns / epoch_pairs_, std::min(fewest_window_blocks, options.window_blocks));
      lanes_.push_back({{folder.folder, {options.shuffle, mix(options.seed, lanes_.size()), blocks}}, turns});
    }
    seek(start.offset);
  }

  const PairView* peek() override {
    if (position_.offset == epoch_pairs_) {
      position_ = {position_.epoch + 1, 0, 0};
      seek(0);
      return nullptr;
    }
    return &next_->cursor.at(static_cast<uint64_t>(position_.epoch) * next_->turns + next_->taken);
  }

  void advance() override {
    ++next_->taken;
    ++position_.offset;
    choose_next();
  }

  DataPosition position() const override { return position_; }

  double epochs_read() const override {
    return static_cast<double>(position_.epoch) +
           static_cast<double>(position_.offset) / static_cast<double>(epoch_pairs_);
  }

 private:
  struct Lane {
    FolderCursor cursor;
    int64_t turns, taken = 0;  // in an epoch
  };

  static int64_t turns_of(const WeightedFolder& one) {
    return std::max<int64_t>(std::llround(one.repeats * static_cast<double>(one.folder.manifest().pairs)), 1);
  }

  // Of equal times, the earlier folder's.
  void choose_next() {
    next_ = &*std::ranges::min_element(lanes_, [](const Lane& a, const Lane& b) {
      return __int128_t{2 * a.taken + 1} * b.turns < __int128_t{2 * b.taken + 1} * a.turns;
    });
  }

  // By the time t, a folder has had t n turns, rounded. That lands a few turns short, which are then taken one by one.
  void seek(int64_t offset) {
    const __int128_t earlier = std::max<int64_t>(offset - std::ssize(lanes_), 0);
    position_.offset = 0;
    for (Lane& lane : lanes_) {
      lane.taken = static_cast<int64_t>((2 * earlier * lane.turns + epoch_pairs_) / (2 * __int128_t{epoch_pairs_}));
      position_.offset += lane.taken;
    }
    for (choose_next(); position_.offset < offset;) ShareOrder::advance();
  }

  std::vector<Lane> lanes_;
  Lane* next_ = nullptr;
  int64_t epoch_pairs_ = 0;
  DataPosition position_;
};

}  // namespace

std::unique_ptr<PairOrder> order_by_shares(const std::vector<WeightedFolder>& folders, const OrderOptions& options,
                                           const DataPosition& start) {
  return std::make_unique<ShareOrder>(folders, options, start);
}

}  // namespace nmt::corpus
