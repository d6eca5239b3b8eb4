#include "corpus/shard_writer.h"

#include <zstd.h>

#include "base/hash.h"
#include "base/units.h"
#include "text/unicode.h"

namespace nmt::corpus {
namespace {

constexpr int compression_level = 1;

bool is_ours(const std::string& name) {
  const bool is_shard = name.size() == shard_file_name(0).size() && name.starts_with("shard-") &&
                        name.find_first_not_of("0123456789", 6) == 11 && name.ends_with(".bin");
  return is_shard || name == manifest_file_name || name == vocabulary_file_name || name == tokenizer_file_name;
}

void check_replaceable(const std::string& path) {
  const std::string manifest = join_path(path, manifest_file_name);
  const bool has_manifest = path_exists(manifest) && is_manifest(read_file(manifest, max_manifest_bytes));
  for (const std::string& name : folder_entries(path)) {
    if (!has_manifest || !is_ours(name)) {
      fail("{} holds {}, which is no part of a shard folder; name a new or empty folder", path, text::quote(name));
    }
  }
}

SideCounts count_side(const tokenizer::Lexicon& lexicon, const std::vector<uint64_t>& id_counts, SideCounts side) {
  const bool has_bytes = lexicon.marking() == tokenizer::Marking::word_starts;
  uint64_t bytes = side.byte_tokens.value_or(0);
  for (int32_t id = 0; id < static_cast<int32_t>(id_counts.size()); ++id) {
    if (id_counts[id] == 0) continue;
    if (id < tokenizer::Vocabulary::unk || id >= lexicon.vocabulary().size()) fail("shards cannot hold the id {}", id);
    side.tokens += id_counts[id];
    side.text_bytes += id_counts[id] * lexicon.text_bytes(id);
    if (id == tokenizer::Vocabulary::unk) side.unknown += id_counts[id];
    if (has_bytes && tokenizer::byte_of_piece(lexicon.vocabulary().token(id))) bytes += id_counts[id];
  }
  side.byte_tokens = bytes;
  return side;
}

}  // namespace

BlockBuilder::BlockBuilder() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!context_) throw std::bad_alloc();
}

void BlockBuilder::pack() {
  if (pairs() > max_block_pairs || ids.size() > max_block_tokens) {
    fail("a block of shards holds at most {} pairs and {} tokens; split the longest lines",
         format_count(max_block_pairs), format_count(max_block_tokens));
  }
  std::array<uint32_t, 2> tokens{};
  const int32_t* id = ids.data();
  for (size_t i = 0; i < lengths.size(); ++i) {
    std::vector<uint64_t>& counts = id_counts_[i % 2];
    for (const int32_t* end = id + lengths[i]; id < end; ++id) {
      if (static_cast<size_t>(*id) >= counts.size()) counts.resize(*id + 1);
      ++counts[*id];
    }
    tokens[i % 2] += lengths[i];
    longest_[i % 2] = std::max<uint32_t>(longest_[i % 2], lengths[i]);
  }
  payload_.clear();
  append_planes(lengths, payload_);
  append_planes(ids, payload_);
  payload_hash_ = hash_bytes(payload_.view());

  stored_.clear();
  const size_t room = ZSTD_compressBound(payload_.size());
  const size_t size =
      ZSTD_compressCCtx(context_.get(), stored_.room(room), room, payload_.data(), payload_.size(), compression_level);
  if (ZSTD_isError(size) != 0) fail("cannot compress a block: {}", ZSTD_getErrorName(size));
  stored_.advance(size);
  entry_ = {hash_bytes(stored_.view()), static_cast<uint32_t>(size), static_cast<uint32_t>(pairs()), tokens[0],
            tokens[1]};
  lengths.clear();
  ids.clear();
}

ShardWriter::ShardWriter(const std::string& path, uint64_t file_bytes)
    : path_(path), file_bytes_(file_bytes), folder_(path, check_replaceable) {}

void ShardWriter::append(const BlockBuilder& block) {
  if (block.entry_.pairs == 0) return;
  if (index_.empty()) {
    file_ = folder_.create(shard_file_name(manifest_.files.size()));
    file_.write(shard_header);
    written_ = shard_header.size();
  }
  file_.write(block.stored_.view());
  written_ += block.stored_.size();
  index_.push_back(block.entry_);
  manifest_.pairs += block.entry_.pairs;
  manifest_.content_hash = mix(manifest_.content_hash, block.payload_hash_);
  if (written_ >= file_bytes_) finish_file();
}

void ShardWriter::finish_file() {
  const std::string_view index = bytes_of(std::span(index_));
  file_.write(index);
  file_.sync();
  file_.close();
  manifest_.files.push_back({written_ + index.size(), index_.size(), hash_bytes(index)});
  index_.clear();
}

Manifest ShardWriter::commit(const tokenizer::Lexicon& lexicon, std::span<const BlockBuilder* const> builders) {
  if (manifest_.pairs == 0) fail("there are no pairs to write to {}", path_);
  if (!index_.empty()) finish_file();
  for (size_t side = 0; side < 2; ++side) {
    SideCounts& counts = side == 0 ? manifest_.source : manifest_.target;
    for (const BlockBuilder* builder : builders) {
      counts = count_side(lexicon, builder->id_counts_[side], counts);
      counts.longest = std::max(counts.longest, builder->longest_[side]);
    }
    counts.text_bytes -= std::min(counts.text_bytes, manifest_.pairs);  // A sentence has one space fewer than words.
  }
  manifest_.vocabulary_size = static_cast<uint32_t>(lexicon.vocabulary().size());
  manifest_.vocabulary_hash = lexicon.vocabulary().hash();
  folder_.write(vocabulary_file_name, lexicon.vocabulary().serialize());
  if (lexicon.has_tokenizer()) {
    manifest_.tokenizer_hash = hash_bytes(lexicon.tokenizer_bytes());
    folder_.write(tokenizer_file_name, lexicon.tokenizer_bytes());
  }
  folder_.write(manifest_file_name, manifest_json(manifest_));
  folder_.commit();
  return manifest_;
}

}  // namespace nmt::corpus
