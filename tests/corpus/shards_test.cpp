#include <fcntl.h>

#include "base/hash.h"
#include "corpus/shard_folder.h"
#include "support/helpers.h"
#include "support/random_text.h"
#include "support/write_shards.h"

using namespace nmt;
using namespace nmt::corpus;

namespace {

tokenizer::Lexicon lexicon_of(int tokens) {
  std::vector<std::string> list(tokens);
  for (int i = 0; i < tokens; ++i) list[i] = "t" + std::to_string(i);
  return {tokenizer::Vocabulary(list), "", "test"};
}

std::vector<IdPair> random_pairs(Random& random, size_t count, int32_t vocabulary_size) {
  std::vector<IdPair> pairs(count);
  for (IdPair& pair : pairs) {
    for (std::vector<int32_t>* side : {&pair.source, &pair.target}) {
      side->resize(random.below(random.below(20) == 0 ? 700 : 12));
      for (int32_t& id : *side)
        id = tokenizer::Vocabulary::unk +
             static_cast<int32_t>(random.below(vocabulary_size - tokenizer::Vocabulary::unk));
    }
  }
  return pairs;
}

bool holds_pairs(const std::string& path, const std::vector<IdPair>& pairs) {
  const ShardFolder folder(path);
  PairBlock block;
  size_t next = 0;
  for (size_t number = 0; number < folder.block_count(); ++number) {
    folder.read_block(number, block);
    if (block.size() != folder.pairs_in_block(number) || next + block.size() > pairs.size()) return false;
    for (size_t i = 0; i < block.size(); ++i, ++next) {
      const auto [source, target] = block[i];
      if (std::vector(source.begin(), source.end()) != pairs[next].source) return false;
      if (std::vector(target.begin(), target.end()) != pairs[next].target) return false;
    }
  }
  return next == pairs.size();
}

void overwrite(const std::string& path, std::string_view content) {
  File::open(path, O_WRONLY | O_TRUNC).write(content);
}

}  // namespace

TEST_CASE("pairs come back as they were written, over many blocks and files") {
  const test::TempFolder folder;
  Random random(1);
  const tokenizer::Lexicon lexicon = lexicon_of(70000);
  const std::vector<IdPair> pairs = random_pairs(random, 500, lexicon.vocabulary().size());
  write_shards(folder.path("shards"), lexicon, pairs, 37, 20000);
  CHECK(holds_pairs(folder.path("shards"), pairs));

  const Manifest manifest = ShardFolder(folder.path("shards")).manifest();
  uint64_t tokens = 0, longest = 0;
  for (const IdPair& pair : pairs) {
    tokens += pair.target.size();
    longest = std::max<uint64_t>(longest, pair.source.size());
  }
  CHECK(manifest.files.size() > 1);
  CHECK((manifest.pairs == 500 && manifest.target.tokens == tokens && manifest.source.longest == longest));
  CHECK(manifest.vocabulary_hash == lexicon.vocabulary().hash());
}

TEST_CASE("the content hash tells where a sentence ends") {
  const test::TempFolder folder;
  const auto hash_of = [&](const IdPair& pair) {
    return write_shards(folder.path("s"), lexicon_of(3), {pair}).content_hash;
  };
  CHECK(hash_of({{4, 5}, {6}}) == hash_of({{4, 5}, {6}}));
  CHECK(hash_of({{4, 5}, {6}}) != hash_of({{4}, {5, 6}}));
}

TEST_CASE("an open folder outlives its replacement") {
  const test::TempFolder folder;
  write_shards(folder.path("s"), lexicon_of(3), {{{4}, {5}}});
  const ShardFolder old(folder.path("s"));
  write_shards(folder.path("s"), lexicon_of(3), {{{6}, {6}}});
  PairBlock block;
  old.read_block(0, block);
  CHECK(block[0].target[0] == 5);
  CHECK(folder_entries(folder.path()) == std::vector<std::string>{"s"});
}

TEST_CASE("damage to any file of a folder is refused, or changes no pair") {
  const test::TempFolder folder;
  Random random(2);
  const std::vector<IdPair> pairs = random_pairs(random, 12, 20);
  write_shards(folder.path("s"), lexicon_of(16), pairs, 5);
  for (const std::string& name : folder_entries(folder.path("s"))) {
    const std::string path = folder.path("s/" + name), content = read_file(path, 1 << 20);
    for (int round = 0; round < 150; ++round) {
      overwrite(path, test::mutated(random, content));
      bool same = false;
      const std::string error = test::error_of([&] { same = holds_pairs(folder.path("s"), pairs); });
      REQUIRE((same || !error.empty()));
    }
    overwrite(path, content.substr(0, content.size() / 2));
    CHECK_FAILS_WITH(holds_pairs(folder.path("s"), pairs), name.c_str());
    overwrite(path, content);
  }
}

TEST_CASE("an index that lies is refused, even with the right checksums") {
  const test::TempFolder folder;
  Random random(3);
  const std::vector<IdPair> pairs = random_pairs(random, 12, 20);
  const Manifest honest = write_shards(folder.path("s"), lexicon_of(16), pairs);
  const std::string path = folder.path("s/" + shard_file_name(0)), content = read_file(path, 1 << 20);
  const size_t index_start = content.size() - sizeof(IndexEntry);
  for (uint32_t IndexEntry::*field : {&IndexEntry::bytes, &IndexEntry::pairs, &IndexEntry::source_tokens}) {
    for (const uint32_t value : {0U, 1U, 2000U, 1U << 23, UINT32_MAX}) {
      IndexEntry entry;
      std::memcpy(&entry, &content[index_start], sizeof entry);
      entry.*field = value;
      const std::string_view index = bytes_of(std::span(&entry, 1));
      Manifest manifest = honest;
      manifest.pairs = entry.pairs;
      manifest.source.tokens = entry.source_tokens;
      manifest.files[0].index_hash = hash_bytes(index);
      overwrite(path, content.substr(0, index_start).append(index));
      overwrite(folder.path("s/manifest.json"), manifest_json(manifest));
      CHECK_FAILS_WITH(holds_pairs(folder.path("s"), pairs), "damaged");
    }
  }
}
