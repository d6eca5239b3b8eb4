#include "convert/foreign_tokens.h"

#include <algorithm>
#include <charconv>
#include <unordered_set>

#include "base/file.h"
#include "text/scan.h"
#include "text/unicode.h"
#include "tokenizer/tokenizer.h"

namespace nmt::convert {
namespace {

using tokenizer::Family;
using tokenizer::ModelPiece;
using tokenizer::PieceType;

// For a folder that has only tokenizer.json, as transformers 5 saves it, or whose other file is out of date.
std::string model_from(const TokenizerJson& json, Family family) {
  if (!json.obstacle.empty() || json.tokens.empty()) {
    fail("{} has {}, which cannot be imported; put the model's {} beside it", json.path,
         text::quote(json.tokens.empty() ? "no tokens" : json.obstacle), model_file_name(family));
  }
  std::vector<ModelPiece> pieces;
  if (family == Family::nllb)
    pieces = {{"<unk>", 0, PieceType::unknown}, {"<s>", 0, PieceType::control}, {"</s>", 0, PieceType::control}};
  for (int32_t id = family == Family::nllb ? 4 : 0; id <= json.tokens.rbegin()->first; ++id) {
    if (json.tokens.contains(id)) {
      pieces.push_back({json.tokens.at(id), json.score_of(id)});
      continue;
    }
    if (!json.added.contains(id)) fail("{} has no token {}; download it again", json.path, id);
    const std::string& text = json.added.at(id);
    const bool is_control = text == "<s>" || text == "</s>" || text == "<pad>";
    pieces.push_back({text, 0,
                      text == "<unk>" ? PieceType::unknown
                      : is_control    ? PieceType::control
                                      : PieceType::reserved});
  }
  return tokenizer::write_normalising_model(pieces, json.type == "BPE", json.character_map);
}

// Older folders list them in a file of their own.
TokenMap added_tokens(const std::string& folder, const JsonFile& settings) {
  TokenMap added = JsonFile(folder, "added_tokens.json").read(tokens_by_id);
  if (!settings.has("added_tokens_decoder")) return added;
  settings.read([&](const Json& root) {
    for (const auto& [number, token] : root.at("added_tokens_decoder").items()) {
      int32_t id = -1;
      std::from_chars(number.data(), number.data() + number.size(), id);
      added[id] = token.at("content").get<std::string>();
    }
  });
  return added;
}

// The tags that follow the pieces where no file gives their ids.
std::vector<std::string> implied_tags(const std::string& folder, const JsonFile& settings, Family family) {
  std::vector<std::string> tags;
  if (family == Family::t5) {
    for (int32_t number = std::min(settings.count("extra_ids", 100), 1 << 16); number-- > 0;)
      tags.push_back(fmt::format("<extra_id_{}>", number));
    return tags;
  }
  const JsonFile special(folder, "special_tokens_map.json");
  for (const JsonFile* file : {&settings, &special}) {
    if (!tags.empty() || !file->has("additional_special_tokens")) continue;
    tags = file->read(
        [](const Json& root) { return root.at("additional_special_tokens").get<std::vector<std::string>>(); });
  }
  if (tags.empty())
    fail("{} lacks tokenizer.json, which has the languages; download all the files of the model", folder);
  tags.emplace_back("<mask>");
  return tags;
}

// T5 and NLLB number their tokens as SentencePiece does.
void read_by_model(ForeignTokens& read, const std::string& folder, const JsonFile& settings, Family family) {
  if (family == Family::nllb) settings.require("legacy_behaviour", false);
  const std::string path = join_path(folder, model_file_name(family));
  const bool has_json = path_exists(join_path(folder, "tokenizer.json"));
  if (path_exists(path) || !has_json) {
    read.source_model = read_sentencepiece(path);
    read.tokens = tokens_of_model(read.source_model, family);
  }
  if (has_json) {
    const TokenizerJson json(JsonFile(folder, "tokenizer.json"));
    if (!std::ranges::includes(read.tokens, json.tokens)) {
      read.source_model = model_from(json, family);
      read.tokens = tokens_of_model(read.source_model, family);
    }
    read.tags.insert(json.added.begin(), json.added.end());
    return;
  }
  if (read.tags.empty() || read.tags.rbegin()->first < std::ssize(read.tokens)) {
    auto id = static_cast<int32_t>(read.tokens.size());
    for (const std::string& tag : implied_tags(folder, settings, family)) read.tags[id++] = tag;
  }
}

// Marian and M2M100 look each piece up in vocab.json.
void read_by_list(ForeignTokens& read, const std::string& folder, const JsonFile& settings, Family family) {
  settings.require("separate_vocabs", false);
  read.source_model = read_sentencepiece(join_path(folder, model_file_name(family)));
  const JsonFile list(folder, "vocab.json");
  if (!list.exists()) fail("{} is missing; download all the files of the model", list.path());
  read.tokens = list.read(tokens_by_id);
  check_listed(read.source_model, model_file_name(family), read.tokens, list.path());
  if (family == Family::marian) {
    read.target_model = read_sentencepiece(join_path(folder, "target.spm"));
    check_listed(read.target_model, "target.spm", read.tokens, list.path());
    if (read.target_model == read.source_model) read.target_model.clear();
    return;
  }
  const std::vector<std::string> languages = m2m100_languages(settings.text("language_codes", "m2m100"));
  if (languages.empty()) settings.refuse("language_codes", "m2m100 or wmt21");
  // These ids hold for transformers, whichever ones its files list for the same tags.
  auto id = static_cast<int32_t>(read.tokens.size());
  for (const std::string& language : languages) {
    const std::string tag = fmt::format("__{}__", language);
    std::erase_if(read.tags, [&](const auto& added) { return added.second == tag; });
    read.tags[id++] = tag;
  }
}

}  // namespace

ForeignTokens read_foreign_tokens(const std::string& folder, const JsonFile& settings, Family family, int32_t size) {
  ForeignTokens read{.tags = added_tokens(folder, settings)};
  const bool by_model = family == Family::t5 || family == Family::nllb;
  (by_model ? read_by_model : read_by_list)(read, folder, settings, family);

  for (const auto& [id, tag] : read.tags) read.tokens[id] = tag;
  for (const auto& [id, token] : read.tokens) {
    if (family == Family::marian && token.size() > 4 && token.starts_with(">>") && token.ends_with("<<"))
      read.tags[id] = token;
  }
  // These two kinds serve only pretraining, and some models list them with no row.
  for (auto added = read.tags.lower_bound(size); added != read.tags.end(); ++added) {
    if (added->second.starts_with("<extra_id_") || added->second == "<mask>") continue;
    fail(
        "the tokenizer in {} gives {} the id {}, but the model has only {} tokens; resize its embedding, or take the "
        "tokenizer that came with it",
        folder, text::quote(added->second), added->first, size);
  }
  std::erase_if(read.tokens, [&](const auto& token) { return token.first < 0 || token.first >= size; });
  return read;
}

// Each of the two may take up to half of a tokenizer file.
std::string read_sentencepiece(const std::string& path) {
  std::string bytes = read_model_file(path, tokenizer::max_tokenizer_bytes / 2 - (1 << 20));
  if (!tokenizer::is_sentencepiece_file(bytes)) fail("{} is not a SentencePiece model; download it again", path);
  return std::string(tokenizer::parse_sentencepiece_file(bytes, path).model);
}

void check_listed(const std::string& model, const std::string& model_name, const TokenMap& tokens,
                  const std::string& list_name) {
  std::unordered_set<std::string_view> listed;
  for (const auto& [id, token] : tokens) listed.insert(token);
  const std::vector<ModelPiece> pieces = tokenizer::parse_sentencepiece_file(model, model_name).pieces;
  const auto lacked =
      std::ranges::count_if(pieces, [&](const ModelPiece& piece) { return !listed.contains(piece.text); });
  if (2 * lacked > std::ssize(pieces))
    fail("{} lacks {} of the {} pieces of {}; give the files of one model", list_name, lacked, pieces.size(),
         model_name);
}

// NLLB puts fairseq's four control tokens in the place of SentencePiece's three.
TokenMap tokens_of_model(const std::string& model, Family family) {
  TokenMap tokens = family == Family::nllb ? TokenMap{{0, "<s>"}, {1, "<pad>"}, {2, "</s>"}, {3, "<unk>"}} : TokenMap{};
  int32_t id = family == Family::nllb ? 1 : 0;
  for (const ModelPiece& piece : tokenizer::parse_sentencepiece_file(model, "the tokenizer").pieces)
    tokens.emplace(id++, piece.text);
  return tokens;
}

std::string tokenizer_class(Family family) {
  return fmt::format("{}Tokenizer", family == Family::nllb ? "Nllb" : name_of(family));
}

std::string model_file_name(Family family) {
  return family == Family::marian ? "source.spm" : family == Family::t5 ? "spiece.model" : "sentencepiece.bpe.model";
}

std::vector<std::string> m2m100_languages(std::string_view set) {
  constexpr std::string_view hundred =
      "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu ha he hi hr ht hu "
      "hy "
      "id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr ms my ne nl no ns oc or pa pl ps pt ro ru "
      "sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk ur uz vi wo xh yi yo zh zu";
  std::vector<std::string> languages;
  text::for_each_token(set == "m2m100"  ? hundred
                       : set == "wmt21" ? "en ha is ja cs ru zh de"
                                        : "",
                       [&](std::string_view code) { languages.emplace_back(code); });
  return languages;
}

}  // namespace nmt::convert
