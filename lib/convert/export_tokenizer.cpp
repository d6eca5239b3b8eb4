#include "convert/export_tokenizer.h"

#include <unicode/uchar.h>
#include <unicode/unorm2.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "text/unicode.h"
#include "tokenizer/sentencepiece_file.h"
#include "tokenizer/tokenizer.h"

namespace nmt::convert {
namespace {

// Tidied text has no byte-order mark and no control character, so later steps use them as marks.
const std::string fence(text::byte_order_mark);
const std::string control_class = R"(\x{0}-\x{1F}\x{7F}-\x{9F}\x{2028}\x{2029})";
// The marks that compose_accents() joins.
const std::string accent_class = R"(\x{300}-\x{36F}\x{1160}-\x{11FF}\x{3099}\x{309A})";

Json replace_match(const std::string& regex, std::string_view by) {
  return {{"type", "Replace"}, {"pattern", {{"Regex", regex}}}, {"content", by}};
}

Json replace_text(std::string_view text, std::string_view by) {
  return {{"type", "Replace"}, {"pattern", {{"String", text}}}, {"content", by}};
}

Json split_at(const std::string& regex, const char* behaviour) {
  return {{"type", "Split"}, {"pattern", {{"Regex", regex}}}, {"behavior", behaviour}, {"invert", false}};
}

// The characters of the vocabulary that NFC would replace even where they stand alone, such as U+095B in Hindi.
std::set<std::string> unstable_characters(const tokenizer::Vocabulary& vocabulary) {
  std::set<char32_t> codes;
  for (int32_t id = 0; id < vocabulary.size(); ++id) {
    for (std::string_view text = vocabulary.token(id); !text.empty();) codes.insert(text::take_character(text));
  }
  std::set<std::string> unstable;
  for (const char32_t code : codes) {
    std::string character;
    text::append_character(code, character);
    if (u_getIntPropertyValue(static_cast<UChar32>(code), UCHAR_NFC_QUICK_CHECK) == UNORM_NO)
      unstable.insert(character);
  }
  return unstable;
}

// append_tidied(). NFC does more than compose_accents(), so all other marks are fenced off from it, and the unstable
// characters pass it in disguise.
Json tidying_steps(const tokenizer::Vocabulary& vocabulary) {
  Json steps = Json::array({replace_match(R"(\x{1B}\[[0-9;]*m|\x{FEFF})", ""),
                            replace_match("[ " + control_class + "]+", " "),
                            {{"type", "Strip"}, {"strip_left", true}, {"strip_right", true}}});
  Json undoing = Json::array();
  for (const std::string& character : unstable_characters(vocabulary)) {
    const std::string disguise = fmt::format("\t{}\n", undoing.size());
    steps.push_back(replace_match(regex_for(character) + "(?![" + accent_class + "])", disguise));
    undoing.push_back(replace_text(disguise, character));
  }
  steps.push_back(replace_match(R"((?<=.)(?=[\p{M}&&[^)" + accent_class + "]])", fence));
  steps.push_back({{"type", "NFC"}});
  steps.push_back(replace_text(fence, ""));
  steps.insert(steps.end(), undoing.begin(), undoing.end());
  return steps;
}

Json ids_of(const tokenizer::Vocabulary& vocabulary, const TokenOrder& order) {
  Json ids;
  for (int32_t id = 0; id < vocabulary.size(); ++id) ids[std::string(vocabulary.token(id))] = order[id];
  return ids;
}

// A part that is split off, and is a token, stays whole: so do reserved tokens, and the bytes of a U+2581 in the text.
void add_piece_steps(Json& file, const tokenizer::Lexicon& lexicon) {
  const tokenizer::SentencePieceFile model =
      tokenizer::parse_sentencepiece_file(lexicon.tokenizer_bytes(), "the tokenizer");
  std::string bytes = fence;
  for (const char byte : tokenizer::word_start) bytes.append(tokenizer::byte_piece(byte).data(), 6) += fence;
  Json& normalizers = file["normalizer"]["normalizers"];
  // Text that spells a control or byte token is cut where no learnt piece spans, so that it is never such a part.
  normalizers.push_back(replace_match("(?<=<s|</s|<pad|<unk)(?=>)|(?<=<0)(?=x[0-9A-F]{2}>)", fence));
  normalizers.push_back(replace_text(tokenizer::word_start, bytes));
  normalizers.push_back(replace_text(" ", tokenizer::word_start));
  normalizers.push_back({{"type", "Prepend"}, {"prepend", tokenizer::word_start}});

  std::vector<std::string_view> reserved;
  for (const tokenizer::ModelPiece& piece : model.pieces) {
    if (piece.type == tokenizer::PieceType::reserved) reserved.push_back(piece.text);
  }
  std::stable_sort(reserved.begin(), reserved.end(), [](auto a, auto b) { return a.size() > b.size(); });
  std::string whole;
  for (const std::string_view token : reserved) whole += (whole.empty() ? "" : "|") + regex_for(token);
  Json splits = Json::array({split_at(fence, "Removed")});
  if (!whole.empty()) splits.push_back(split_at(whole, "Isolated"));
  file["pre_tokenizer"] = {{"type", "Sequence"}, {"pretokenizers", splits}};
  file["model"] = {{"type", "BPE"},
                   {"unk_token", "<unk>"},
                   {"byte_fallback", true},
                   {"ignore_merges", true},
                   {"merges", merges_of(model)}};
  file["decoder"] = {{"type", "Sequence"},
                     {"decoders", Json::array({replace_text(tokenizer::word_start, " "),
                                               {{"type", "ByteFallback"}},
                                               {{"type", "Fuse"}},
                                               replace_match(R"(\A )", ""),
                                               replace_match("[" + control_class + "]", " ")})}};
}

void add_token_steps(Json& file) {
  file["normalizer"]["normalizers"].push_back(replace_match("(?<![^ ])<(s|/s|pad)>(?![^ ])", "<unk>"));
  file["pre_tokenizer"] = split_at(" ", "Removed");
  file["model"] = {{"type", "WordLevel"}, {"unk_token", "<unk>"}};
}

// Whether it is BPE that keeps every byte, as nmt-bpe learns it.
bool is_lossless(const tokenizer::SentencePieceFile& file, const tokenizer::Vocabulary& vocabulary) {
  const auto is_plain = [&](const tokenizer::ModelPiece& piece) {
    if (piece.type == tokenizer::PieceType::reserved)
      return piece.text.find(tokenizer::word_start) == std::string_view::npos;
    if (piece.type != tokenizer::PieceType::normal) return piece.type != tokenizer::PieceType::unused;
    for (size_t at = 0; at < piece.text.size(); at += text::character_size(piece.text[at])) {
      if (!vocabulary.find(piece.text.substr(at, text::character_size(piece.text[at])))) return false;
    }
    return tokenizer::Vocabulary::is_token(piece.text) &&
           piece.text.find(tokenizer::word_start, 1) == std::string_view::npos;
  };
  return file.is_bpe && file.byte_fallback && !file.space_ends_word && !file.maps_characters && file.adds_first_space &&
         !file.removes_extra_spaces && file.escapes_spaces &&
         std::all_of(file.pieces.begin(), file.pieces.end(), is_plain);
}

}  // namespace

std::string regex_for(std::string_view text) {
  std::string regex;
  while (!text.empty()) regex += fmt::format("\\x{{{:X}}}", static_cast<uint32_t>(text::take_character(text)));
  return regex;
}

// Any two pieces merge if their joined text is a piece, in the order of its score.
Json merges_of(const tokenizer::SentencePieceFile& file) {
  std::vector<tokenizer::ModelPiece> pieces;
  std::set<std::string_view> known;
  for (const tokenizer::ModelPiece& piece : file.pieces) {
    if (piece.type == tokenizer::PieceType::normal && known.insert(piece.text).second) pieces.push_back(piece);
  }
  std::stable_sort(pieces.begin(), pieces.end(), [](const auto& a, const auto& b) { return a.score > b.score; });
  Json merges = Json::array();
  for (const tokenizer::ModelPiece& piece : pieces) {
    for (size_t cut = piece.text.size() - 1; cut > 0; --cut) {
      const std::string_view left = piece.text.substr(0, cut), right = piece.text.substr(cut);
      if (known.contains(left) && known.contains(right)) merges.push_back(fmt::format("{} {}", left, right));
    }
  }
  return merges;
}

Json special_token(int32_t id, std::string_view content) {
  Json token{{"id", id}, {"content", content}, {"special", true}};
  for (const char* flag : {"single_word", "lstrip", "rstrip", "normalized"}) token[flag] = false;
  return token;
}

std::string tokenizer_obstacle(const tokenizer::Lexicon& lexicon, bool segmented) {
  const tokenizer::Vocabulary& vocabulary = lexicon.vocabulary();
  for (int32_t id = 0; id < tokenizer::Vocabulary::control_count; ++id) {
    if (!vocabulary.find(vocabulary.token(id))) continue;
    return fmt::format(
        "its vocabulary has {} as a word too, but transformers gives a token one id; remove it from the text",
        vocabulary.token(id));
  }
  if (segmented) return "";
  const auto because = [](const char* reason) {
    return fmt::format("{}, so transformers would segment text differently", reason);
  };
  if (!tokenizer::is_sentencepiece_file(lexicon.tokenizer_bytes()))
    return because("its tokenizer is subword-nmt or fastBPE codes");
  const tokenizer::Vocabulary pieces = lexicon.tokenizer()->vocabulary();
  if (!is_lossless(tokenizer::parse_sentencepiece_file(lexicon.tokenizer_bytes(), "the tokenizer"), pieces))
    return because("its SentencePiece model is not lossless BPE");
  bool complete = pieces.size() == vocabulary.size();
  for (int32_t id = tokenizer::Vocabulary::control_count; complete && id < pieces.size(); ++id)
    complete = vocabulary.find(pieces.token(id)).has_value();
  return complete ? "" : because("its vocabulary lacks pieces of its tokenizer, as nmt-shard had no --vocab");
}

std::string tokenizer_json(const tokenizer::Lexicon& lexicon, const TokenOrder& order, bool segmented) {
  const tokenizer::Vocabulary& vocabulary = lexicon.vocabulary();
  Json file{{"version", "1.0"}, {"normalizer", {{"type", "Sequence"}, {"normalizers", tidying_steps(vocabulary)}}}};
  for (int32_t id = 0; id < tokenizer::Vocabulary::control_count; ++id)
    file["added_tokens"].push_back(special_token(order[id], vocabulary.token(id)));
  file["post_processor"] = Json::parse(R"({
    "type": "TemplateProcessing",
    "single": [{"Sequence": {"id": "A", "type_id": 0}}, {"SpecialToken": {"id": "</s>", "type_id": 0}}],
    "pair": [{"Sequence": {"id": "A", "type_id": 0}}, {"Sequence": {"id": "B", "type_id": 0}},
             {"SpecialToken": {"id": "</s>", "type_id": 0}}],
    "special_tokens": {"</s>": {"id": "</s>", "ids": [2], "tokens": ["</s>"]}}})");
  segmented ? add_token_steps(file) : add_piece_steps(file, lexicon);
  file["model"]["vocab"] = ids_of(vocabulary, order);
  return file.dump(1) + "\n";
}

// With `split_special_tokens`, no text yields a control id.
std::string tokenizer_config_json(int32_t most_tokens) {
  const Json config{{"tokenizer_class", "PreTrainedTokenizerFast"},
                    {"bos_token", "<s>"},
                    {"pad_token", "<pad>"},
                    {"eos_token", "</s>"},
                    {"unk_token", "<unk>"},
                    {"split_special_tokens", true},
                    {"clean_up_tokenization_spaces", false},
                    {"model_input_names", Json::array({"input_ids", "attention_mask"})},
                    {"model_max_length", most_tokens}};
  return config.dump(2) + "\n";
}

}  // namespace nmt::convert
