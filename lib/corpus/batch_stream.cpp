#include "corpus/batch_stream.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/units.h"

namespace nmt::corpus {

void Batch::clear_pairs() {
  ids.clear();
  pairs.clear();
  lengths_.clear();
  source_tokens = target_tokens = 0;
}

void Batch::add(const PairView& pair) {
  for (const auto& sentence : {pair.source, pair.target}) {
    ids.insert(ids.end(), sentence.begin(), sentence.end());
    lengths_.push_back(sentence.size());
  }
  source_tokens += std::ssize(pair.source) + 1;
  target_tokens += std::ssize(pair.target) + 1;
}

void Batch::finish() {
  std::span<const int32_t> rest = ids;
  for (size_t i = 0; i < lengths_.size(); i += 2) {
    pairs.push_back({rest.first(lengths_[i]), rest.subspan(lengths_[i], lengths_[i + 1])});
    rest = rest.subspan(lengths_[i] + lengths_[i + 1]);
  }
}

BatchStream::BatchStream(const std::vector<WeightedFolder>& folders, const Options& options, double start)
    : options_(options),
      first_path_(folders.front().folder.path()),
      sampled_(std::ranges::any_of(folders, [](const auto& one) { return one.repeats != std::floor(one.repeats); })),
      order_(folders, {options.shuffle, options.seed, options.window_blocks}, start) {}

const PairView* BatchStream::settle(int64_t& skipped) {
  for (;; order_.advance(), ++skipped) {
    const PairView* pair = order_.peek();
    if (pair == nullptr || std::max(std::ssize(pair->source), std::ssize(pair->target)) <= options_.max_length)
      return pair;
  }
}

void BatchStream::next(Batch& batch) {
  batch.clear_pairs();
  batch.skipped = 0;
  const PairView* pair = nullptr;
  // A sample of a tiny folder may be empty by chance, but a whole folder that yields nothing never will.
  for (int empty_epochs = 0; (pair = settle(batch.skipped)) == nullptr;) {
    if (++empty_epochs == (sampled_ ? 1000 : 2)) {
      fail(all_pairs_too_long, "no pair of {} is within the limit of {} on a side", first_path_,
           format_count(options_.max_length, "subword"));
    }
  }
  do {
    batch.add(*pair);
    order_.advance();
    pair = settle(batch.skipped);
  } while (pair != nullptr && std::ssize(pair->target) + 1 <= options_.batch_tokens - batch.target_tokens);
  batch.finish();
  batch.epochs = order_.epochs_read();
}

}  // namespace nmt::corpus
