// BPE-dropout on sentences that are ids already.
#pragma once

#include <span>
#include <vector>

#include "tokenizer/lexicon.h"
#include "tokenizer/tokenizer.h"

namespace nmt::tokenizer {

// For one thread.
class Resegmenter {
 public:
  Resegmenter(const Lexicon& lexicon, double dropout) : lexicon_(lexicon), workspace_({.dropout = dropout}, 0) {}

  // Merges the characters of each word anew, with a tokenizer that supports dropout. The text stays the same, and so do
  // the prefix, tags, bytes, and any word for which the vocabulary lacks a subword.
  void cut(std::span<const int32_t> ids, Side side, uint64_t seed, std::vector<int32_t>& out);

 private:
  bool append_word(std::vector<int32_t>& out);

  Lexicon lexicon_;
  Workspace workspace_;
  std::vector<std::string_view> word_;
  Buffer pieces_, smaller_;
};

}  // namespace nmt::tokenizer
