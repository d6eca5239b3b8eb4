// The layout of a shard folder and its files, which the writer and the reader share. See nmt-shards(5).
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/buffer.h"
#include "base/error.h"

namespace nmt::corpus {

constexpr int shard_format_version = 1;

constexpr std::string_view manifest_file_name = "manifest.json";
constexpr std::string_view vocabulary_file_name = "vocabulary.txt";
constexpr std::string_view tokenizer_file_name = "tokenizer.model";
inline std::string shard_file_name(size_t number) { return fmt::format("shard-{:05}.bin", number); }

constexpr uint64_t max_manifest_bytes = 4 << 20;
constexpr uint64_t max_vocabulary_bytes = 256 << 20;
constexpr uint32_t max_block_pairs = 2048;
constexpr uint32_t max_block_tokens = (1 << 24) - 1;

// A shard file is this header, the blocks, and an IndexEntry for each.
constexpr std::string_view shard_header{"NMTSHARD\1\0\0\0\0\0\0\0", 16};

struct IndexEntry {
  uint64_t checksum;  // of the block as stored
  uint32_t bytes, pairs, source_tokens, target_tokens;
};
static_assert(sizeof(IndexEntry) == 24);

// Numbers are stored in 3 planes: all their low bytes, then the middle ones, then the high ones.
// Like bytes then lie together, which suits zstd's entropy coder.
constexpr size_t plane_count = 3;

inline void append_planes(std::span<const int32_t> values, Buffer& out) {
  const size_t count = values.size();
  char* const to = out.room(plane_count * count);
  for (size_t i = 0; i < count; ++i) {
    const int32_t value = values[i];
    to[i] = static_cast<char>(value);
    to[count + i] = static_cast<char>(value >> 8);
    to[2 * count + i] = static_cast<char>(value >> 16);
  }
  out.advance(plane_count * count);
}

inline void read_planes(const char* planes, std::span<int32_t> values) {
  const size_t count = values.size();
  const auto* from = reinterpret_cast<const unsigned char*>(planes);
  for (size_t i = 0; i < count; ++i) values[i] = from[i] | from[count + i] << 8 | from[2 * count + i] << 16;
}

[[noreturn]] inline void fail_damaged_shards(const std::string& path) {
  fail("{} is truncated or damaged; copy the folder again, or remake it with nmt-shard", path);
}

}  // namespace nmt::corpus
