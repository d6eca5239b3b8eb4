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

}  // namespace

TrainingData::TrainingData(const std::vector<DataFolder>& arguments) {
  if (arguments.empty()) fail_usage("give the training shards with --data DIR; see nmt-train --help");
  for (const auto& [path, repeats] : arguments) {
    const corpus::ShardFolder& folder = folders.emplace_back(corpus::WeightedFolder{open_shards(path), repeats}).folder;
    check_same_vocabulary(folder, folders.front().folder.lexicon(), folders.front().folder.path());
    size.pairs += repeats * static_cast<double>(folder.manifest().pairs);
    size.target_tokens += repeats * static_cast<double>(folder.manifest().target.tokens + folder.manifest().pairs);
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
