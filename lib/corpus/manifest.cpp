#include "corpus/manifest.h"

#include <charconv>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/hash.h"
#include "base/version.h"
#include "corpus/shard_format.h"

namespace nmt::corpus {
namespace {

using Json = nlohmann::ordered_json;

struct Damaged {};

uint64_t count_at(const Json& object, const char* key, uint64_t most = INT64_MAX) {
  const Json& value = object.at(key);
  if (!value.is_number_unsigned() || value.get<uint64_t>() > most) throw Damaged();
  return value.get<uint64_t>();
}

uint64_t hash_at(const Json& object, const char* key) {
  const auto& text = object.at(key).get_ref<const std::string&>();
  uint64_t hash = 0;
  std::from_chars(text.data(), text.data() + text.size(), hash, 16);
  if (format_hash(hash) != text) throw Damaged();
  return hash;
}

SideCounts parse_side(const Json& side) {
  return {count_at(side, "tokens"), count_at(side, "text_bytes"), count_at(side, "unknown"),
          static_cast<uint32_t>(count_at(side, "longest", max_block_tokens)),
          side.contains("byte_tokens") ? std::optional(count_at(side, "byte_tokens")) : std::nullopt};
}

Json side_json(const SideCounts& side, const std::string& language) {
  Json json{
      {"tokens", side.tokens}, {"text_bytes", side.text_bytes}, {"unknown", side.unknown}, {"longest", side.longest}};
  if (side.byte_tokens) json["byte_tokens"] = *side.byte_tokens;
  if (!language.empty()) json["language"] = language;
  return json;
}

std::string language_of(const Json& side) { return checkpoint::ordinary_code(side.value("language", "")); }

}  // namespace

uint64_t Manifest::shard_bytes() const {
  uint64_t bytes = 0;
  for (const ShardFileInfo& file : files) bytes += file.bytes;
  return bytes;
}

std::string manifest_json(const Manifest& manifest) {
  Json files = Json::array();
  for (const ShardFileInfo& file : manifest.files) {
    files.push_back({{"name", shard_file_name(files.size())},
                     {"bytes", file.bytes},
                     {"blocks", file.blocks},
                     {"index_hash", format_hash(file.index_hash)}});
  }
  const Json root{{"format", "nmt-shards"},
                  {"version", shard_format_version},
                  {"pairs", manifest.pairs},
                  {"source", side_json(manifest.source, manifest.languages.source)},
                  {"target", side_json(manifest.target, manifest.languages.target)},
                  {"vocabulary_size", manifest.vocabulary_size},
                  {"vocabulary_hash", format_hash(manifest.vocabulary_hash)},
                  {"tokenizer_hash", manifest.tokenizer_hash ? Json(format_hash(*manifest.tokenizer_hash)) : Json()},
                  {"content_hash", format_hash(manifest.content_hash)},
                  {"files", files}};
  return root.dump(2) + "\n";
}

bool is_manifest(std::string_view json) { return json.find(R"("nmt-shards")") != std::string_view::npos; }

Manifest parse_manifest(std::string_view json, const std::string& path) {
  if (!is_manifest(json)) fail("{} is not a manifest of shards; make the folder with nmt-shard", path);
  try {
    const Json root = Json::parse(json);
    check_format_version(path, "shard", static_cast<int64_t>(count_at(root, "version")), shard_format_version);
    Manifest manifest;
    manifest.pairs = count_at(root, "pairs");
    manifest.source = parse_side(root.at("source"));
    manifest.target = parse_side(root.at("target"));
    manifest.languages = {language_of(root.at("source")), language_of(root.at("target"))};
    manifest.vocabulary_size = static_cast<uint32_t>(count_at(root, "vocabulary_size", INT32_MAX));
    manifest.vocabulary_hash = hash_at(root, "vocabulary_hash");
    manifest.content_hash = hash_at(root, "content_hash");
    if (!root.at("tokenizer_hash").is_null()) manifest.tokenizer_hash = hash_at(root, "tokenizer_hash");
    for (const Json& file : root.at("files").get_ref<const Json::array_t&>()) {
      manifest.files.push_back({count_at(file, "bytes"), count_at(file, "blocks"), hash_at(file, "index_hash")});
    }
    return manifest;
  } catch (const Json::exception&) {
    fail_damaged_shards(path);
  } catch (const Damaged&) {
    fail_damaged_shards(path);
  }
}

}  // namespace nmt::corpus
