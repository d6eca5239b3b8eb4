// Reads a shard folder, one block at a time and in any order.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bpe/lexicon.h"

namespace nmt {

// The ids of one pair, without </s>.
struct PairView {
  std::span<const int32_t> source, target;
};

// The decoded pairs of one block. Reading into it again reuses its memory.
class PairBlock {
 public:
  size_t size() const;
  PairView operator[](size_t index) const;
};

struct SideCounts {
  uint64_t tokens = 0;      // without </s>
  uint64_t text_bytes = 0;  // of the text that the tokens stand for
  uint64_t unknown = 0;     // tokens that became <unk>
  uint32_t longest = 0;     // tokens in the longest sentence
};

struct Manifest {
  uint64_t pairs = 0;
  SideCounts source, target;
  uint64_t vocabulary_hash = 0;
  uint64_t content_hash = 0;  // of all ids in order: equal folders have equal hashes
};

class ShardFolder {
 public:
  // Checks the manifest, vocabulary, tokenizer, and the size and index of every shard file.
  explicit ShardFolder(const std::string& path);

  const std::string& path() const;
  const Manifest& manifest() const;
  const Lexicon& lexicon() const;

  // Blocks are numbered through all the shard files, in the order of the input. None is empty.
  size_t block_count() const;
  uint32_t pairs_in_block(size_t block) const;
  // Checks the block's checksum, and that every id is in the vocabulary. Safe to call from several threads.
  void read_block(size_t block, PairBlock& into) const;
};

}  // namespace nmt
