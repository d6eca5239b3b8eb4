// manifest.json: what a shard folder holds.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/traits.h"

namespace nmt::corpus {

struct SideCounts {
  uint64_t tokens = 0;                  // without </s>
  uint64_t text_bytes = 0;              // of the text that the tokens stand for
  uint64_t unknown = 0;                 // tokens that became <unk>
  uint32_t longest = 0;                 // tokens in the longest sentence
  std::optional<uint64_t> byte_tokens;  // that each spell one byte of a character; older folders lack the count
};

struct ShardFileInfo {
  uint64_t bytes = 0;
  uint64_t blocks = 0;
  uint64_t index_hash = 0;
};

struct Manifest {
  uint64_t pairs = 0;
  SideCounts source, target;
  checkpoint::Languages languages;
  uint64_t vocabulary_hash = 0;
  uint64_t content_hash = 0;  // of all ids in order: equal folders have equal hashes
  uint32_t vocabulary_size = 0;
  std::optional<uint64_t> tokenizer_hash;
  std::vector<ShardFileInfo> files;

  // Of the shard files together.
  uint64_t shard_bytes() const;
};

std::string manifest_json(const Manifest& manifest);
// `path` is for messages.
Manifest parse_manifest(std::string_view json, const std::string& path);
// Whether the text is one of our manifests, of any version, even if damaged further on.
bool is_manifest(std::string_view json);

}  // namespace nmt::corpus
