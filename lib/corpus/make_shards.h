// Turns segmented text into a shard folder.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "corpus/manifest.h"
#include "tokenizer/lexicon.h"

namespace nmt::corpus {

struct ShardJob {
  std::vector<std::string> inputs;  // a pair stream, or a source and a target file
  std::string output;
  // Without one, or with one that has no tokens, the vocabulary is the tokens in the order of their arrival.
  std::optional<tokenizer::Lexicon> lexicon;
  std::string lexicon_name;
  checkpoint::Languages languages;
  int threads = 1;
};

// The bytes written depend on the text and the lexicon alone.
Manifest make_shards(const ShardJob& job);

}  // namespace nmt::corpus
