#include "convert/family_tokenizer.h"

#include <algorithm>
#include <set>

#include "convert/base64.h"
#include "convert/direction.h"
#include "convert/export_tokenizer.h"
#include "convert/foreign_tokens.h"
#include "tokenizer/tokenizer.h"

namespace nmt::convert {
namespace {

using tokenizer::Family;
using tokenizer::Vocabulary;

const char* language_set(const tokenizer::ImportedFile& file) {
  return !file.tags.empty() && file.tags.front() == "__en__" ? "wmt21" : "m2m100";
}

bool is_m2m100_language(const tokenizer::ImportedFile& file, const std::string& language) {
  const std::vector<std::string> known = m2m100_languages(language_set(file));
  return std::ranges::find(known, language) != known.end();
}

class FamilyFiles {
 public:
  FamilyFiles(const tokenizer::Lexicon& lexicon, const std::vector<int32_t>& rows)
      : file_(*lexicon.imported()), size_(std::ssize(rows)) {
    const std::set<std::string_view> tags(file_.tags.begin(), file_.tags.end());
    for (int32_t id = 0; id < size_; ++id) {
      const bool is_control = rows[id] < Vocabulary::control_count;
      const std::string_view token = is_control ? file_.controls[rows[id]].token : lexicon.vocabulary().token(rows[id]);
      // Marian needs a token for every row.
      if (tokenizer::is_unused_token(token) && file_.family != Family::marian) continue;
      tokens_[id] = tokenizer::unescaped_token(token);
      const bool is_language_code = file_.family == Family::marian && token.starts_with(">>");
      if (tags.contains(token) && !is_language_code) tags_[id] = token;
    }
  }

  Json settings(int32_t most_tokens) const {
    Json settings{{"tokenizer_class", tokenizer_class(file_.family)},
                  {"model_max_length", most_tokens},
                  {"clean_up_tokenization_spaces", false}};
    constexpr std::array<const char*, Vocabulary::control_count> keys{"bos_token", "pad_token", "eos_token",
                                                                      "unk_token"};
    for (size_t i = 0; i < keys.size(); ++i) {
      if (!file_.controls[i].token.empty()) settings[keys[i]] = file_.controls[i].token;
    }
    for (Json token : added_tokens()) {
      const std::string id = token.at("id").dump();
      token.erase("id");
      settings["added_tokens_decoder"][id] = token;
    }
    for (const auto& [id, tag] : tags_) settings["additional_special_tokens"].push_back(tag);
    const Direction direction = direction_of(file_);
    if (!direction.source.empty()) settings["src_lang"] = direction.source;
    if ((file_.family == Family::nllb && !direction.target.empty()) || is_m2m100_language(file_, direction.target))
      settings["tgt_lang"] = direction.target;
    if (file_.family == Family::t5)
      settings["extra_ids"] =
          std::ranges::count_if(tokens_, [](const auto& token) { return token.second.starts_with("<extra_id_"); });
    if (file_.family == Family::m2m100)
      settings.update({{"language_codes", language_set(file_)}, {"num_madeup_words", size_ - std::ssize(tokens_)}});
    return settings;
  }

  // M2M100 gives its languages the ids that follow this list.
  Json listed_tokens() const {
    Json ids;
    for (const auto& [id, token] : tokens_) {
      if (file_.family == Family::m2m100 && tags_.contains(id)) break;
      ids[token] = id;
    }
    return ids;
  }

  // The class of the family adds the end of sentence and the tags.
  Json tokenizer_json() const {
    const tokenizer::SentencePieceFile model = tokenizer::parse_sentencepiece_file(file_.source_model, "the tokenizer");
    const Json marking{
        {"type", "Metaspace"}, {"replacement", tokenizer::word_start}, {"prepend_scheme", "always"}, {"split", true}};
    Json json{{"version", "1.0"}, {"added_tokens", added_tokens()}, {"pre_tokenizer", marking}, {"decoder", marking}};
    Json& steps = (json["normalizer"] = {{"type", "Sequence"}})["normalizers"];
    if (!model.character_map.empty())
      steps.push_back({{"type", "Precompiled"}, {"precompiled_charsmap", to_base64(model.character_map)}});
    steps.push_back({{"type", "Replace"}, {"pattern", {{"Regex", " {2,}"}}}, {"content", " "}});
    const tokenizer::ForeignControl& unknown = file_.controls[Vocabulary::unk];
    if (model.is_bpe) {
      json["model"] = {{"type", "BPE"},
                       {"unk_token", unknown.token},
                       {"fuse_unk", true},
                       {"vocab", listed_tokens()},
                       {"merges", merges_of(model)}};
      return json;
    }
    json["model"] = {{"type", "Unigram"}, {"unk_id", unknown.id}};
    const int32_t shift = file_.family == Family::nllb ? 1 : 0;
    for (const auto& [id, token] : tokens_) {
      const bool is_piece = id >= shift && id - shift < std::ssize(model.pieces);
      json["model"]["vocab"].push_back({token, is_piece ? model.pieces[id - shift].score : 0});
    }
    return json;
  }

 private:
  Json added_tokens() const {
    TokenMap added = tags_;
    for (const tokenizer::ForeignControl& control : file_.controls) {
      if (!control.token.empty()) added[control.id] = control.token;
    }
    Json list;
    for (const auto& [id, token] : added) list.push_back(special_token(id, token));
    return list;
  }

  const tokenizer::ImportedFile& file_;
  int64_t size_;
  TokenMap tokens_, tags_;
};

}  // namespace

std::string family_tokenizer_obstacle(const tokenizer::ImportedFile& file) {
  const std::string source = direction_of(file).source;
  if (file.family != Family::m2m100 || source.empty() || is_m2m100_language(file, source)) return "";
  return fmt::format(
      "M2M100's tokenizer in transformers cannot take the added source language {}; tag the model with another",
      source);
}

std::map<std::string, std::string> family_tokenizer_files(const tokenizer::Lexicon& lexicon,
                                                          const std::vector<int32_t>& rows, int32_t most_tokens) {
  const tokenizer::ImportedFile& file = *lexicon.imported();
  const FamilyFiles parts(lexicon, rows);
  std::map<std::string, std::string> files{{model_file_name(file.family), file.source_model},
                                           {"tokenizer_config.json", parts.settings(most_tokens).dump(2) + "\n"}};
  if (file.family == Family::marian)
    files["target.spm"] = file.target_model.empty() ? file.source_model : file.target_model;
  if (file.family == Family::marian || file.family == Family::m2m100) {
    files["vocab.json"] = parts.listed_tokens().dump(1) + "\n";
  } else {
    files["tokenizer.json"] = parts.tokenizer_json().dump(1) + "\n";
  }
  return files;
}

}  // namespace nmt::convert
