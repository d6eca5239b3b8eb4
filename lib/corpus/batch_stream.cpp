#include "corpus/batch_stream.h"

#include <algorithm>

#include "base/activity.h"
#include "base/error.h"
#include "base/random.h"

namespace nmt::corpus {

BatchStream::BatchStream(std::vector<WeightedFolder> folders, const Options& options, const DataPosition& start)
    : folders_(std::move(folders)), options_(options), position_(start), blocks_(options.window_blocks) {
  plan_epoch();
  if (position_.window + 1 >= std::ssize(pairs_before_)) fail("the saved data position lies outside these shards");
  load_window();
}

void BatchStream::plan_epoch() {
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

void BatchStream::load_window() {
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

bool BatchStream::settle(int64_t& skipped) {
  for (;;) {
    for (; position_.offset < std::ssize(window_); ++position_.offset, ++skipped) {
      const PairView& pair = window_[position_.offset];
      if (std::max(std::ssize(pair.source), std::ssize(pair.target)) <= options_.max_length) return true;
    }
    position_.offset = 0;
    if (++position_.window + 1 == std::ssize(pairs_before_)) {
      position_ = {position_.epoch + 1, 0, 0};
      plan_epoch();
      load_window();
      return false;
    }
    load_window();
  }
}

double BatchStream::epochs_read() const {
  const double start = pairs_before_[position_.window], size = pairs_before_[position_.window + 1] - start;
  const double part = static_cast<double>(position_.offset) / static_cast<double>(std::max<size_t>(window_.size(), 1));
  return static_cast<double>(position_.epoch) + (start + part * size) / pairs_before_.back();
}

void BatchStream::next(Batch& batch) {
  batch.ids.clear();
  batch.pairs.clear();
  batch.source_tokens = batch.target_tokens = batch.skipped = 0;
  // A sample of a tiny folder may be empty by chance, but a whole folder that yields nothing never will.
  const bool sampled = std::any_of(plan_.begin(), plan_.end(), [](const BlockRef& ref) { return ref.share < 1; });
  for (int empty_epochs = 0; !settle(batch.skipped);) {
    if (++empty_epochs == (sampled ? 1000 : 2)) {
      fail("no pair of {} is within --max-length {}; raise it, or check the segmentation", folders_[0].folder.path(),
           options_.max_length);
    }
  }
  lengths_.clear();
  do {
    const PairView& pair = window_[position_.offset];
    if (!lengths_.empty() && batch.target_tokens + std::ssize(pair.target) + 1 > options_.batch_tokens) break;
    for (const auto& sentence : {pair.source, pair.target}) {
      batch.ids.insert(batch.ids.end(), sentence.begin(), sentence.end());
      lengths_.push_back(sentence.size());
    }
    batch.source_tokens += std::ssize(pair.source) + 1;
    batch.target_tokens += std::ssize(pair.target) + 1;
    ++position_.offset;
  } while (settle(batch.skipped));

  std::span<const int32_t> rest = batch.ids;
  for (size_t i = 0; i < lengths_.size(); i += 2) {
    batch.pairs.push_back({rest.first(lengths_[i]), rest.subspan(lengths_[i], lengths_[i + 1])});
    rest = rest.subspan(lengths_[i] + lengths_[i + 1]);
  }
  batch.end = position_;
  batch.epochs = epochs_read();
}

}  // namespace nmt::corpus
