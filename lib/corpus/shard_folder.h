// Reads a shard folder, one block at a time and in any order.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "corpus/manifest.h"
#include "tokenizer/lexicon.h"

namespace nmt::corpus {

// The ids of one pair, without </s>.
struct PairView {
  std::span<const int32_t> source, target;
};

// The decoded pairs of one block. Reading into it again reuses its memory.
class PairBlock {
 public:
  size_t size() const { return starts_.size() / 2; }
  PairView operator[](size_t index) const { return {sentence(2 * index), sentence(2 * index + 1)}; }

 private:
  friend class ShardFolder;

  std::span<const int32_t> sentence(size_t index) const {
    return std::span(ids_).subspan(starts_[index], starts_[index + 1] - starts_[index]);
  }

  std::vector<int32_t> ids_;
  std::vector<int32_t> starts_;  // of each source and target in turn, and then the end
};

// Copies are cheap, and share their open files.
class ShardFolder {
 public:
  // Checks the manifest, vocabulary, tokenizer, and the size and index of every shard file.
  explicit ShardFolder(const std::string& path);

  const std::string& path() const;
  const Manifest& manifest() const;
  const tokenizer::Lexicon& lexicon() const;

  // Blocks are numbered through all the shard files, in the order of the input. None is empty.
  size_t block_count() const;
  uint32_t pairs_in_block(size_t block) const;
  // Checks the block's checksum, and that every id is in the vocabulary. Safe to call from several threads.
  void read_block(size_t block, PairBlock& into) const;

 private:
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

}  // namespace nmt::corpus
