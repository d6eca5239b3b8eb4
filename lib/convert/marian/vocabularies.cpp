#include "convert/marian/vocabularies.h"

#include <algorithm>
#include <filesystem>

#include "base/diagnostics.h"
#include "base/strings.h"
#include "convert/foreign_tokens.h"
#include "convert/import.h"
#include "convert/marian/yaml.h"
#include "convert/toolkit_settings.h"
#include "text/language.h"
#include "text/scan.h"
#include "text/unicode.h"
#include "tokenizer/plain_marks.h"
#include "tokenizer/tokenizer.h"

namespace nmt::convert {
namespace {

using tokenizer::Vocabulary;

bool is_sentencepiece_name(std::string_view name) { return name.ends_with(".spm") || name.ends_with(".model"); }
bool is_yaml_name(std::string_view name) {
  return name.ends_with(".yml") || name.ends_with(".yaml") || name.ends_with(".json");
}

// 0 for the source and 1 for the target, if the file's name says so.
std::optional<int> side_named_by(const std::string& path) {
  const std::string name = std::filesystem::path(path).filename();
  const bool is_source = contains(name, "src") || contains(name, "source");
  const bool is_target = contains(name, "trg") || contains(name, "tgt") || contains(name, "target");
  return is_source == is_target ? std::nullopt : std::optional(is_target ? 1 : 0);
}

std::vector<std::string> find_vocabularies(const std::string& model) {
  std::vector<std::string> all;
  const auto is_list = [](const std::string& name) { return contains(name, "vocab") && is_yaml_name(name); };
  for (const std::vector<std::string>& found :
       {files_beside(model, is_sentencepiece_name), files_beside(model, is_list)}) {
    if (found.size() > 2 || (found.size() == 2 && !(side_named_by(found[0]) == 0 && side_named_by(found[1]) == 1)))
      fail(needs_vocabularies, "{} has {} beside it, and their sides are not clear", model, join_list(found, ", "));
    if (found.size() == 1 && side_named_by(found.front()))
      fail(needs_vocabularies, "{} is for one side, and {} has none for the other beside it", found.front(), model);
    all.insert(all.end(), found.begin(), found.end());
  }
  if (all.empty()) fail(needs_vocabularies, "{} has no .spm or vocab.yml file beside it", model);
  return all;
}

TokenMap tokens_of_list(const std::string& path) {
  const std::string bytes = read_model_file(path, tokenizer::max_tokenizer_bytes);
  TokenMap tokens;
  if (!is_yaml_name(path)) {
    for (std::string_view rest = bytes; !rest.empty() && tokens.size() < Vocabulary::max_size;)
      tokens.emplace(tokens.size(), strip_back(text::take_until(rest, '\n'), "\r"));
    return tokens;
  }
  for (const auto& [token, number] : read_flat_yaml(bytes, path)) {
    const int32_t id = to_number<int32_t>(number).value_or(-1);
    if (id < 0 || !tokens.emplace(id, token).second)
      fail("{} gives {} no id of its own; copy it again", path, text::quote(token));
  }
  return tokens;
}

// Marian cuts a list off at the size of its tables. A SentencePiece model must have just that size.
SideTokens side_of(TokenMap tokens, int32_t size, const std::string& path) {
  if (is_sentencepiece_name(path) && std::ssize(tokens) != size)
    fail(needs_vocabularies, "{} has {} pieces, but the model has {} on that side", path, tokens.size(), size);
  tokens.erase(tokens.lower_bound(size), tokens.end());
  if (2 * std::ssize(tokens) < size)
    fail(needs_vocabularies, "{} has {} tokens, but the model has {}", path, tokens.size(), size);
  const auto control = [&](const std::string& token) {
    const auto found = std::ranges::find(tokens, token, &TokenMap::value_type::second);
    if (found == tokens.end())
      fail(needs_vocabularies, "{} has no token {}, and so is not a vocabulary of Marian", path, token);
    return tokenizer::ForeignControl{token, found->first};
  };
  const ForeignControls controls{{{}, {}, control("</s>"), control("<unk>")}};
  return {std::move(tokens), controls, size};
}

// In double quotes, with an escape for all that a parser might refuse, or take for the end of a line.
std::string yaml_string(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const char32_t code = text::take_character(text);
    if (text::is_control(code) || code == '"' || code == '\\' || code == 0xFEFF || code == 0xFFFE || code == 0xFFFF) {
      quoted += fmt::format("\\u{:04X}", static_cast<uint32_t>(code));
    } else {
      text::append_character(code, quoted);
    }
  }
  return quoted + '"';
}

// Our id for each piece; none if the vocabulary lacks one.
std::vector<int32_t> rows_of_pieces(const std::string& model, const Vocabulary& vocabulary) {
  std::vector<int32_t> rows;
  for (const tokenizer::ModelPiece& piece : tokenizer::parse_sentencepiece_file(model, "the tokenizer").pieces) {
    const std::optional<int32_t> id =
        piece.text == "</s>" ? Vocabulary::eos
        : piece.text == "<unk>"
            ? Vocabulary::unk
            : vocabulary.find(Vocabulary::is_token(piece.text) ? std::string(piece.text)
                                                               : tokenizer::escaped_token(piece.text));
    if (!id) return {};
    rows.push_back(*id);
  }
  return rows;
}

bool has_all_tokens(const MarianVocabularies& sides, const Vocabulary& vocabulary) {
  std::vector<bool> is_had(vocabulary.size());
  for (const std::vector<int32_t>& rows : sides.rows) {
    if (std::ranges::count(rows, Vocabulary::eos) == 0) return false;
    for (const int32_t id : rows) is_had[id] = true;
  }
  return std::all_of(is_had.begin() + Vocabulary::eos, is_had.end(), std::identity());
}

}  // namespace

MarianLexicon read_marian_lexicon(const std::string& model, std::vector<std::string> paths,
                                  std::array<int32_t, 2> sizes, const Direction& direction) {
  if (paths.empty()) paths = find_vocabularies(model);
  std::vector<std::string> segmenters, lists;
  for (const std::string& path : paths) (is_sentencepiece_name(path) ? segmenters : lists).push_back(path);
  if (segmenters.size() > 2 || lists.size() > 2)
    fail_usage("{} takes at most two SentencePiece models and two lists of tokens", model);
  for (const std::vector<std::string>* const two : {&segmenters, &lists}) {
    if (two->size() == 2 && side_named_by(two->front()) == 1 && side_named_by(two->back()) == 0)
      fail_usage("{} comes before {}; give the source's first", two->front(), two->back());
  }
  std::array<std::string, 2> models;
  std::array<SideTokens, 2> sides;
  for (size_t side = 0; side < 2; ++side) {
    const auto own = [&](const std::vector<std::string>& some) { return side == 0 ? some.front() : some.back(); };
    if (!segmenters.empty()) models[side] = read_sentencepiece(own(segmenters));
    sides[side] = lists.empty()
                      ? side_of(tokens_of_model(models[side], tokenizer::Family::marian), sizes[side], own(segmenters))
                      : side_of(tokens_of_list(own(lists)), sizes[side], own(lists));
    if (!lists.empty() && !segmenters.empty())
      check_listed(models[side], own(segmenters), sides[side].tokens, own(lists));
  }
  const JoinedTokens tokens = join_sides(sides[0], sides[1]);
  const Vocabulary& vocabulary = tokens.vocabulary;
  if (segmenters.empty()) {
    if (direction.prefix) fail_prefix_of_own_model(model);
    warn("no SentencePiece model was found, so the model takes subwords between spaces, as in its training");
    return {{vocabulary, "", model}, tokens.source, tokens.target, tokens.said};
  }
  tokenizer::ImportedFile file{.source_model = models[0],
                               .target_model = models[1] == models[0] ? "" : models[1],
                               .controls = sides[1].controls};
  for (const auto& [id, token] : sides[0].tokens) {
    if (!lists.empty() && token.starts_with(">>") && text::language_tag_at(token) == token) file.tags.push_back(token);
  }
  file.lacked_marks = tokenizer::PlainMarks([&](std::string_view mark) { return !vocabulary.find(mark); }).lacked();
  set_direction(file, vocabulary, direction);
  return {{vocabulary, file.serialize(), model}, tokens.source, tokens.target, tokens.said};
}

MarianVocabularies marian_vocabularies(const tokenizer::Lexicon& lexicon, bool tied_source) {
  const Vocabulary& vocabulary = lexicon.vocabulary();
  MarianVocabularies listed{.names = {"vocab.yml", "vocab.yml"}};
  if (const tokenizer::ImportedFile* file = lexicon.imported()) {
    const bool has_two = !file->target_model.empty();
    const std::array<std::string, 2> models{file->source_model, has_two ? file->target_model : file->source_model};
    MarianVocabularies own{.names = {has_two ? "srcvocab.spm" : "vocab.spm", has_two ? "trgvocab.spm" : "vocab.spm"}};
    for (size_t side = 0; side < 2; ++side) {
      own.files[own.names[side]] = listed.files[side == 0 ? "source.spm" : "target.spm"] = models[side];
      own.rows[side] = rows_of_pieces(models[side], vocabulary);
    }
    if (!(has_two && tied_source) && has_all_tokens(own, vocabulary)) return own;
  }
  for (int32_t id = Vocabulary::eos; id < vocabulary.size(); ++id) {
    listed.files["vocab.yml"] +=
        fmt::format("{}: {}\n", yaml_string(text::repair_utf8(tokenizer::unescaped_token(vocabulary.token(id)))),
                    id - Vocabulary::eos);
    for (std::vector<int32_t>& rows : listed.rows) rows.push_back(id);
  }
  return listed;
}

}  // namespace nmt::convert
