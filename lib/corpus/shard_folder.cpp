#include "corpus/shard_folder.h"

#include <zstd.h>

#include "base/file.h"
#include "base/hash.h"
#include "corpus/shard_format.h"
#include "tokenizer/tokenizer.h"

namespace nmt::corpus {
namespace {

struct BlockPlace {
  IndexEntry entry;
  size_t file;
  uint64_t offset;
};

Manifest read_manifest(const std::string& folder) {
  if (!path_exists(folder)) fail_system("open", folder);
  const std::string path = join_path(folder, manifest_file_name);
  if (!is_folder(folder) || !path_exists(path)) fail("{} is not a shard folder; make one with nmt-shard", folder);
  return parse_manifest(read_file(path, max_manifest_bytes), path);
}

tokenizer::Lexicon read_lexicon(const std::string& folder, const Manifest& manifest) {
  const auto fail_mismatch = [](const std::string& path) {
    fail("{} is not the one that these shards were made with; copy the folder again, or remake it with nmt-shard",
         path);
  };
  const std::string path = join_path(folder, vocabulary_file_name);
  tokenizer::Vocabulary vocabulary = tokenizer::Vocabulary::parse(read_file(path, max_vocabulary_bytes), path);
  if (vocabulary.hash() != manifest.vocabulary_hash) fail_mismatch(path);
  std::string tokenizer;
  if (manifest.tokenizer_hash) {
    tokenizer = read_file(join_path(folder, tokenizer_file_name), tokenizer::max_tokenizer_bytes);
    if (hash_bytes(tokenizer) != manifest.tokenizer_hash) fail_mismatch(join_path(folder, tokenizer_file_name));
  }
  return {std::move(vocabulary), std::move(tokenizer), folder};
}

uint64_t token_count(const IndexEntry& entry) { return uint64_t{entry.source_tokens} + entry.target_tokens; }
size_t payload_bytes(const IndexEntry& entry) { return plane_count * (2 * size_t{entry.pairs} + token_count(entry)); }

void read_index(const File& file, size_t number, const ShardFileInfo& info, std::vector<BlockPlace>& blocks) {
  if (file.size() != info.bytes || info.bytes < shard_header.size() ||
      info.blocks > (info.bytes - shard_header.size()) / sizeof(IndexEntry)) {
    fail_damaged_shards(file.name());
  }
  std::string header(shard_header.size(), '\0');
  file.read_at(0, header);
  std::vector<IndexEntry> index(info.blocks);
  const uint64_t index_start = info.bytes - info.blocks * sizeof(IndexEntry);
  file.read_at(index_start, writable_bytes_of(std::span(index)));
  bool good = header == shard_header && hash_bytes(bytes_of(std::span(index))) == info.index_hash;
  uint64_t offset = shard_header.size();
  for (const IndexEntry& entry : index) {
    good = good && entry.pairs > 0 && entry.pairs <= max_block_pairs && token_count(entry) <= max_block_tokens &&
           entry.bytes <= 2 * payload_bytes(entry) + 1024;
    blocks.push_back({entry, number, offset});
    offset += entry.bytes;
  }
  if (!good || offset != index_start) fail_damaged_shards(file.name());
}

}  // namespace

struct ShardFolder::Contents {
  std::string path;
  Manifest manifest;
  tokenizer::Lexicon lexicon;
  std::vector<File> files;  // stay open, so that a reader outlives the folder's replacement
  std::vector<BlockPlace> blocks;

  explicit Contents(const std::string& folder)
      : path(folder), manifest(read_manifest(folder)), lexicon(read_lexicon(folder, manifest)) {
    for (size_t number = 0; number < manifest.files.size(); ++number) {
      files.push_back(File::open_for_reading(join_path(folder, shard_file_name(number))));
      read_index(files.back(), number, manifest.files[number], blocks);
    }
    uint64_t pairs = 0, source_tokens = 0, target_tokens = 0;
    for (const BlockPlace& block : blocks) {
      pairs += block.entry.pairs;
      source_tokens += block.entry.source_tokens;
      target_tokens += block.entry.target_tokens;
    }
    if (pairs == 0 || pairs != manifest.pairs || source_tokens != manifest.source.tokens ||
        target_tokens != manifest.target.tokens || manifest.source.longest > source_tokens ||
        manifest.target.longest > target_tokens ||
        manifest.vocabulary_size != static_cast<uint32_t>(lexicon.vocabulary().size())) {
      fail_damaged_shards(join_path(folder, manifest_file_name));
    }
  }
};

ShardFolder::ShardFolder(const std::string& path) : contents_(std::make_shared<Contents>(path)) {}

const std::string& ShardFolder::path() const { return contents_->path; }
const Manifest& ShardFolder::manifest() const { return contents_->manifest; }
const tokenizer::Lexicon& ShardFolder::lexicon() const { return contents_->lexicon; }
size_t ShardFolder::block_count() const { return contents_->blocks.size(); }
uint32_t ShardFolder::pairs_in_block(size_t block) const { return contents_->blocks[block].entry.pairs; }

void ShardFolder::read_block(size_t block, PairBlock& into) const {
  const auto& [entry, number, offset] = contents_->blocks[block];
  const File& file = contents_->files[number];
  const auto require = [&](bool condition) {
    if (condition) return;
    into.starts_.clear();
    fail_damaged_shards(file.name());
  };
  Buffer scratch;
  const size_t size = payload_bytes(entry);
  char* const payload = scratch.room(size + entry.bytes);
  char* const stored = payload + size;
  file.read_at(offset, {stored, entry.bytes});
  require(hash_bytes({stored, entry.bytes}) == entry.checksum);
  require(ZSTD_decompress(payload, size, stored, entry.bytes) == size);

  const size_t sentences = 2 * size_t{entry.pairs};
  into.starts_.assign(sentences + 1, 0);
  read_planes(payload, std::span(into.starts_).subspan(1));
  const std::array<uint32_t, 2> longest{manifest().source.longest, manifest().target.longest};
  std::array<uint64_t, 2> tokens{};
  for (size_t i = 0; i < sentences; ++i) {
    const auto length = static_cast<uint32_t>(into.starts_[i + 1]);
    require(length <= longest[i % 2]);
    tokens[i % 2] += length;
    into.starts_[i + 1] = static_cast<int32_t>(tokens[0] + tokens[1]);
  }
  require(tokens[0] == entry.source_tokens && tokens[1] == entry.target_tokens);

  into.ids_.resize(token_count(entry));
  read_planes(payload + plane_count * sentences, into.ids_);
  const int32_t limit = lexicon().vocabulary().size();
  require(std::all_of(into.ids_.begin(), into.ids_.end(),
                      [&](int32_t id) { return id >= tokenizer::Vocabulary::unk && id < limit; }));
}

}  // namespace nmt::corpus
