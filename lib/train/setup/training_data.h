// The shards of a run: opening them, and checking that they go together.
#pragma once

#include "corpus/transform.h"
#include "train/plan/model_size.h"

namespace nmt::train {

struct ValidationSet {
  std::string name;
  corpus::Batch batch;  // all of it, but for pairs over --max-length
  std::string fingerprint;
};

struct TrainingData {
  TrainingData(const std::vector<DataFolder>& arguments, int64_t max_length);
  void add_validation(const Settings& settings);

  // That of all the folders.
  const tokenizer::Vocabulary& vocabulary() const { return folders.front().folder.lexicon().vocabulary(); }
  // Fails unless that is the vocabulary of `lexicon`, which belongs to the file `owner`.
  void check_vocabulary(const tokenizer::Lexicon& lexicon, const std::string& owner) const;
  // Fails if a transform cannot work, and warns of folders that the tokenizer does not suit.
  void check_fit(const Settings& settings, const tokenizer::Lexicon& lexicon) const;
  double epoch_updates(const Settings& settings) const;

  std::vector<corpus::WeightedFolder> folders;
  CorpusSize size;          // without the pairs that are too long
  std::string fingerprint;  // of the content and weights of `folders`
  std::vector<ValidationSet> valid;
};

corpus::BatchStream::Options stream_options(const Settings& settings);
corpus::TransformOptions transform_options(const Settings& settings);

}  // namespace nmt::train
