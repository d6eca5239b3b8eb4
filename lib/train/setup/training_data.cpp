#include "train/setup/training_data.h"

#include <cmath>
#include <limits>

#include "base/diagnostics.h"
#include "base/machine.h"
#include "corpus/show_shards.h"

namespace nmt::train {
namespace {

corpus::ShardFolder open_shards(const std::string& path) {
  if (!path_exists(path))
    fail("{} does not exist on host {}; check the path, or copy the shards there", path, host_name());
  return corpus::ShardFolder(path);
}

void check_same_vocabulary(const corpus::ShardFolder& folder, const tokenizer::Lexicon& lexicon,
                           const std::string& owner) {
  if (folder.manifest().vocabulary_hash == lexicon.vocabulary().hash()) return;
  fail("{} has another vocabulary than {}; make it again with nmt-shard --vocab {}", folder.path(), owner, owner);
}

std::string fingerprint_of(const corpus::ShardFolder& folder, double repeats) {
  return fmt::format("{}/{}x{} ", format_hash(folder.manifest().content_hash),
                     format_hash(folder.manifest().vocabulary_hash), repeats);
}

// In a large folder, the pairs that are too long are estimated from some blocks. At least one pair counts.
CorpusSize usable_size(const corpus::ShardFolder& folder, int64_t max_length) {
  const corpus::Manifest& manifest = folder.manifest();
  const CorpusSize whole{static_cast<double>(manifest.pairs),
                         static_cast<double>(manifest.target.tokens + manifest.pairs)};
  if (std::max(manifest.source.longest, manifest.target.longest) <= max_length) return whole;
  const size_t blocks = folder.block_count(), sampled = std::min<size_t>(blocks, 64);
  CorpusSize seen, kept;
  corpus::PairBlock block;
  for (size_t i = 0; i < sampled; ++i) {
    folder.read_block(i * blocks / sampled, block);
    for (size_t at = 0; at < block.size(); ++at) {
      const auto [source, target] = block[at];
      const auto tokens = static_cast<double>(target.size() + 1);
      seen = {seen.pairs + 1, seen.target_tokens + tokens};
      if (std::max(std::ssize(source), std::ssize(target)) <= max_length)
        kept = {kept.pairs + 1, kept.target_tokens + tokens};
    }
  }
  return {std::max(whole.pairs * kept.pairs / seen.pairs, 1.0),
          std::max(whole.target_tokens * kept.target_tokens / seen.target_tokens, 1.0)};
}

}  // namespace

TrainingData::TrainingData(const std::vector<DataFolder>& arguments, int64_t max_length) {
  if (arguments.empty()) fail_usage("give the training shards with --data DIR; see nmt-train --help");
  for (const auto& [path, repeats] : arguments) {
    const corpus::ShardFolder& folder = folders.emplace_back(corpus::WeightedFolder{open_shards(path), repeats}).folder;
    check_same_vocabulary(folder, folders.front().folder.lexicon(), folders.front().folder.path());
    const CorpusSize usable = usable_size(folder, max_length);
    size.pairs += repeats * usable.pairs;
    size.target_tokens += repeats * usable.target_tokens;
    fingerprint += fingerprint_of(folder, repeats);
  }
}

void TrainingData::add_validation(const Settings& settings) {
  const corpus::BatchStream::Options whole{
      .batch_tokens = std::numeric_limits<int64_t>::max(), .max_length = settings.max_length, .shuffle = false};
  for (const std::string& path : settings.valid) {
    const corpus::ShardFolder folder = open_shards(path);
    check_same_vocabulary(folder, folders.front().folder.lexicon(), folders.front().folder.path());
    ValidationSet& set = valid.emplace_back(ValidationSet{folder.path(), {}, fingerprint_of(folder, 1)});
    corpus::BatchStream({{folder}}, whole).next(set.batch);
  }
}

void TrainingData::check_vocabulary(const tokenizer::Lexicon& lexicon, const std::string& owner) const {
  check_same_vocabulary(folders.front().folder, lexicon, owner);
}

void TrainingData::check_fit(const Settings& settings, const tokenizer::Lexicon& lexicon) const {
  const corpus::TransformOptions transforms = transform_options(settings);
  corpus::check_transforms(transforms, folders, lexicon);
  if (transforms.any()) note_later("transforms: {}", transforms.describe());
  for (const corpus::WeightedFolder& one : folders) {
    if (const std::string misfit = corpus::tokenizer_misfit(one.folder.manifest()); !misfit.empty()) {
      note_later("warning: in {}, {}; use a tokenizer or a pretrained model that was made for these languages",
                 one.folder.path(), misfit);
    }
  }
}

double TrainingData::epoch_updates(const Settings& settings) const {
  return std::ceil(size.target_tokens / static_cast<double>(settings.batch_tokens));
}

corpus::BatchStream::Options stream_options(const Settings& settings) {
  return {.batch_tokens = settings.batch_tokens,
          .max_length = settings.max_length,
          .shuffle = !settings.no_shuffle,
          .seed = settings.seed};
}

corpus::TransformOptions transform_options(const Settings& settings) {
  return {.augment = settings.augment,
          .both_directions = settings.both_directions,
          .bpe_dropout = settings.bpe_dropout,
          .seed = settings.seed,
          .max_length = settings.max_length};
}

}  // namespace nmt::train
