// A shard folder of pairs that are in memory.
#pragma once

#include "corpus/shard_writer.h"

namespace nmt::corpus {

struct IdPair {
  std::vector<int32_t> source, target;
};

inline Manifest write_shards(const std::string& path, const tokenizer::Lexicon& lexicon,
                             const std::vector<IdPair>& pairs, size_t block_pairs = max_block_pairs,
                             uint64_t file_bytes = 1 << 30) {
  ShardWriter writer(path, file_bytes);
  BlockBuilder block;
  for (const IdPair& pair : pairs) {
    for (const std::vector<int32_t>* side : {&pair.source, &pair.target}) {
      block.lengths.push_back(static_cast<int32_t>(side->size()));
      block.ids.insert(block.ids.end(), side->begin(), side->end());
    }
    if (block.pairs() == block_pairs || &pair == &pairs.back()) {
      block.pack();
      writer.append(block);
    }
  }
  return writer.commit(lexicon, std::array<const BlockBuilder*, 1>{&block});
}

}  // namespace nmt::corpus
