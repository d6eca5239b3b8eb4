// A folder that gives n pairs to an epoch has its k-th turn at the time (k + 1/2) / n. An epoch is all the turns in the
// order of their times, so the offset alone says how many pairs each folder has given.
#include "corpus/pair_order.h"

#include <algorithm>
#include <cmath>

namespace nmt::corpus {
namespace {

// A folder's part of the window is its share of the pairs, but no less than this, so that a sorted folder is mixed.
constexpr size_t fewest_window_blocks = 8;

int64_t turns_of(const WeightedFolder& one) {
  return std::max<int64_t>(std::llround(one.repeats * static_cast<double>(one.folder.manifest().pairs)), 1);
}

}  // namespace

PairOrder::PairOrder(const std::vector<WeightedFolder>& folders, const OrderOptions& options, double start)
    : takes_turns_(options.shuffle), epoch_(static_cast<int64_t>(start)) {
  for (const WeightedFolder& folder : folders) epoch_pairs_ += turns_of(folder);
  for (const WeightedFolder& folder : folders) {
    const int64_t turns = turns_of(folder);
    const size_t blocks =
        std::max(options.window_blocks * turns / epoch_pairs_, std::min(fewest_window_blocks, options.window_blocks));
    const uint64_t seed = options.seed ^ (lanes_.size() << 48);
    lanes_.push_back({{folder.folder, {options.shuffle, seed, blocks}}, turns});
  }
  seek(std::llround((start - std::floor(start)) * static_cast<double>(epoch_pairs_)));
}

const PairView* PairOrder::peek() {
  if (offset_ == epoch_pairs_) {
    ++epoch_;
    seek(0);
    return nullptr;
  }
  Lane& lane = lanes_[next_];
  return &lane.cursor.at(static_cast<uint64_t>(epoch_) * lane.turns + lane.taken);
}

void PairOrder::advance() {
  ++lanes_[next_].taken;
  ++offset_;
  choose_next();
}

double PairOrder::epochs_read() const {
  return static_cast<double>(epoch_) + static_cast<double>(offset_) / static_cast<double>(epoch_pairs_);
}

// Of equal times, the earlier folder's.
void PairOrder::choose_next() {
  const auto is_sooner = [](const Lane& a, const Lane& b) {
    return __int128_t{2 * a.taken + 1} * b.turns < __int128_t{2 * b.taken + 1} * a.turns;
  };
  const auto has_more = [](const Lane& lane) { return lane.taken < lane.turns; };
  next_ = (takes_turns_ ? std::ranges::min_element(lanes_, is_sooner) : std::ranges::find_if(lanes_, has_more)) -
          lanes_.begin();
}

// By the time t, a folder has had t n turns, rounded. That lands a few turns short, which are then taken one by one.
void PairOrder::seek(int64_t offset) {
  const __int128_t earlier = std::max<int64_t>(offset - std::ssize(lanes_), 0);
  offset_ = 0;
  for (Lane& lane : lanes_) {
    lane.taken = takes_turns_
                     ? static_cast<int64_t>((2 * earlier * lane.turns + epoch_pairs_) / (2 * __int128_t{epoch_pairs_}))
                     : std::min(offset - offset_, lane.turns);
    offset_ += lane.taken;
  }
  for (choose_next(); offset_ < offset;) advance();
}

}  // namespace nmt::corpus
