#include "corpus/folder_cursor.h"

#include <algorithm>
#include <numeric>

#include "base/activity.h"
#include "base/random.h"

namespace nmt::corpus {

void FolderCursor::load_window_of(uint64_t number) {
  const uint64_t pairs = folder_.manifest().pairs, pass = number / pairs, key = mix(options_.seed, pass);
  if (pass != planned_pass_) {
    planned_pass_ = pass;
    plan_.resize(folder_.block_count());
    std::iota(plan_.begin(), plan_.end(), 0);
    if (options_.shuffle) Random(key).shuffle(std::span(plan_));
    pairs_before_.assign(1, 0);
    for (size_t i = 0; i < plan_.size(); ++i) {
      if (i % options_.window_blocks == 0) pairs_before_.push_back(pairs_before_.back());
      pairs_before_.back() += folder_.pairs_in_block(plan_[i]);
    }
  }

  const size_t window = std::ranges::upper_bound(pairs_before_, number % pairs) - pairs_before_.begin() - 1;
  const size_t first = window * options_.window_blocks;
  window_start_ = pass * pairs + pairs_before_[window];
  window_.clear();
  blocks_.resize(std::min(options_.window_blocks, plan_.size() - first));
  for (size_t i = 0; i < blocks_.size(); ++i) {
    folder_.read_block(plan_[first + i], blocks_[i]);
    for (size_t pair = 0; pair < blocks_[i].size(); ++pair) window_.push_back(blocks_[i][pair]);
    note_activity();
  }
  if (options_.shuffle) Random(mix(key, window)).shuffle(std::span(window_));
}

}  // namespace nmt::corpus
