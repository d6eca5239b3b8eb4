// Writes pairs of ids as a shard folder, which appears whole or not at all.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/atomic_folder.h"
#include "base/buffer.h"
#include "corpus/manifest.h"
#include "corpus/shard_format.h"
#include "tokenizer/lexicon.h"

struct ZSTD_CCtx_s;

namespace nmt::corpus {

// One block in the making. Threads can each fill and pack their own.
class BlockBuilder {
 public:
  BlockBuilder();

  std::vector<int32_t> lengths;  // of each source and target in turn
  std::vector<int32_t> ids;      // no control id but <unk>

  size_t pairs() const { return lengths.size() / 2; }
  // Compresses the pairs, and empties the two lists for the next block.
  void pack();

 private:
  friend class ShardWriter;

  Buffer payload_, stored_;
  IndexEntry entry_{};
  uint64_t payload_hash_ = 0;
  // By side, over all the blocks packed so far.
  std::array<std::vector<uint64_t>, 2> id_counts_;
  std::array<uint32_t, 2> longest_{};
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> context_;
};

class ShardWriter {
 public:
  // Refuses a path that holds anything but an earlier shard folder. A new file is begun after `file_bytes`.
  explicit ShardWriter(const std::string& path, uint64_t file_bytes = 1 << 30);

  // Adds the block that was last packed, unless it is empty.
  void append(const BlockBuilder& block);
  uint64_t pairs() const { return manifest_.pairs; }
  void set_languages(const checkpoint::Languages& languages) { manifest_.languages = languages; }
  // `builders` are all those that were appended. There must be a pair.
  Manifest commit(const tokenizer::Lexicon& lexicon, std::span<const BlockBuilder* const> builders);

 private:
  void finish_file();

  std::string path_;
  uint64_t file_bytes_;
  AtomicFolder folder_;
  File file_;
  uint64_t written_ = 0;
  std::vector<IndexEntry> index_;
  Manifest manifest_;
};

}  // namespace nmt::corpus
