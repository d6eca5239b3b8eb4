// The input is a manifest, if it starts with a brace. Otherwise it is the counts and payload of a block, which are
// given right checksums, so that mutations reach what lies behind those checks.
#include <zstd.h>

#include <cstring>

#include "base/hash.h"
#include "corpus/batch_stream.h"
#include "corpus/shard_format.h"
#include "fuzz/fuzzing.h"

namespace nmt::fuzz {
namespace {

// The first five bytes are the pairs, the tokens of each side, the longest sentence, and how the block is stored.
std::string write_shard_file(std::string_view input, const tokenizer::Vocabulary& vocabulary) {
  std::array<uint8_t, 5> counts{};
  input.remove_prefix(input.copy(reinterpret_cast<char*>(counts.data()), counts.size()));
  std::string block(ZSTD_compressBound(input.size()), '\0');
  block.resize(ZSTD_compress(block.data(), block.size(), input.data(), input.size(), 1));
  if (counts[4] % 4 == 1) block = input;
  const corpus::IndexEntry entry{hash_bytes(block), static_cast<uint32_t>(block.size()), counts[0], counts[1],
                                 counts[2]};
  const std::string_view index = bytes_of(std::span(&entry, 1));
  const std::string file = std::string(corpus::shard_header) + block + std::string(index);
  put_file(corpus::shard_file_name(0), counts[4] % 4 == 2 ? input : file);
  return corpus::manifest_json({.pairs = counts[0],
                                .source = {.tokens = counts[1], .longest = counts[3]},
                                .target = {.tokens = counts[2], .longest = counts[3]},
                                .vocabulary_hash = vocabulary.hash(),
                                .vocabulary_size = static_cast<uint32_t>(vocabulary.size()),
                                .files = {{file.size(), 1, hash_bytes(index)}}});
}

}  // namespace

void read_input(std::string_view input) {
  static const tokenizer::Vocabulary vocabulary(std::vector<std::string>{"a", "b", "c", "d"});
  put_file(std::string(corpus::vocabulary_file_name), vocabulary.serialize());
  put_file(std::string(corpus::manifest_file_name),
           input.starts_with('{') ? std::string(input) : write_shard_file(input, vocabulary));
  const corpus::ShardFolder folder(".");
  corpus::Batch batch;
  corpus::BatchStream({{folder}}, {.batch_tokens = 100, .max_length = 50}).next(batch);
  folder.lexicon().decode(batch.ids);
}

}  // namespace nmt::fuzz
