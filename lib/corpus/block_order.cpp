// Mixing::blocks: an epoch permutes the blocks of all folders, and then shuffles the pairs within each window of
// blocks.
#include <algorithm>

#include "base/activity.h"
#include "base/error.h"
#include "base/random.h"
#include "corpus/pair_order.h"

namespace nmt::corpus {
namespace {

class BlockOrder : public PairOrder {
 public:
  BlockOrder(std::vector<WeightedFolder> folders, const OrderOptions& options, const DataPosition& start)
      : folders_(std::move(folders)), options_(options), position_(start), blocks_(options.window_blocks) {
    plan_epoch();
    if (position_.window + 1 >= std::ssize(pairs_before_)) fail("the saved data position lies outside these shards");
    load_window();
  }

  const PairView* peek() override {
    while (position_.offset >= std::ssize(window_)) {
      position_.offset = 0;
      const bool ends_epoch = ++position_.window + 1 == std::ssize(pairs_before_);
      if (ends_epoch) {
        position_ = {position_.epoch + 1, 0, 0};
        plan_epoch();
      }
      load_window();
      if (ends_epoch) return nullptr;
    }
    return &window_[position_.offset];
  }

  void advance() override { ++position_.offset; }
  DataPosition position() const override { return position_; }

  double epochs_read() const override {
    const double start = pairs_before_[position_.window], size = pairs_before_[position_.window + 1] - start;
    const double part =
        static_cast<double>(position_.offset) / static_cast<double>(std::max<size_t>(window_.size(), 1));
    return static_cast<double>(position_.epoch) + (start + part * size) / pairs_before_.back();
  }

 private:
  struct BlockRef {
    uint32_t folder, block;
    float share;  // of its pairs that this epoch takes
  };

  void plan_epoch() {
    plan_.clear();
    for (uint32_t folder = 0; folder < folders_.size(); ++folder) {
      const double repeats = folders_[folder].repeats;
      for (int pass = 0; pass < repeats; ++pass) {
        for (uint32_t block = 0; block < folders_[folder].folder.block_count(); ++block) {
          plan_.push_back({folder, block, static_cast<float>(std::min(repeats - pass, 1.0))});
        }
      }
    }
    if (options_.shuffle) Random(mix(options_.seed, position_.epoch)).shuffle(std::span(plan_));
    pairs_before_.assign(1, 0);
    for (size_t i = 0; i < plan_.size(); ++i) {
      if (i % options_.window_blocks == 0) pairs_before_.push_back(pairs_before_.back());
      pairs_before_.back() += double{plan_[i].share} * folders_[plan_[i].folder].folder.pairs_in_block(plan_[i].block);
    }
  }

  void load_window() {
    Random random(mix(mix(options_.seed, position_.epoch), position_.window));
    const size_t first = position_.window * options_.window_blocks;
    window_.clear();
    for (size_t i = 0; i < std::min(options_.window_blocks, plan_.size() - first); ++i) {
      const BlockRef& ref = plan_[first + i];
      folders_[ref.folder].folder.read_block(ref.block, blocks_[i]);
      for (size_t pair = 0; pair < blocks_[i].size(); ++pair) {
        if (ref.share == 1 || random.uniform() < ref.share) window_.push_back(blocks_[i][pair]);
      }
      note_activity();
    }
    if (options_.shuffle) random.shuffle(std::span(window_));
  }

  std::vector<WeightedFolder> folders_;
  OrderOptions options_;
  DataPosition position_;
  std::vector<BlockRef> plan_;
  std::vector<double> pairs_before_;  // each window of the plan, and then its end
  std::vector<PairBlock> blocks_;
  std::vector<PairView> window_;
};

}  // namespace

std::unique_ptr<PairOrder> order_by_blocks(std::vector<WeightedFolder> folders, const OrderOptions& options,
                                           const DataPosition& start) {
  return std::make_unique<BlockOrder>(std::move(folders), options, start);
}

}  // namespace nmt::corpus
