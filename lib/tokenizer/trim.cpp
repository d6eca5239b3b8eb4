#include "tokenizer/trim.h"

#include <algorithm>
#include <unordered_map>

#include "text/unicode.h"
#include "tokenizer/imported_file.h"
#include "tokenizer/tokenizer.h"

namespace nmt::tokenizer {
namespace {

using Scores = std::unordered_map<std::string_view, float>;

// Calls visit(piece) for each piece that BPE makes on its way from the characters of `text`.
template <class Visit>
void for_each_merge(std::string_view text, const Scores& scores, const Visit& visit) {
  std::vector<size_t> starts;
  for (size_t at = 0; at < text.size(); at += text::character_size(text[at])) starts.push_back(at);
  starts.push_back(text.size());
  for (;;) {
    auto best = scores.end();
    size_t best_place = 0;
    for (size_t place = 1; place + 1 < starts.size(); ++place) {
      const auto found = scores.find(text.substr(starts[place - 1], starts[place + 1] - starts[place - 1]));
      if (found != scores.end() && (best == scores.end() || found->second > best->second))
        best = found, best_place = place;
    }
    if (best == scores.end()) return;
    visit(best->first);
    starts.erase(starts.begin() + static_cast<ptrdiff_t>(best_place));
  }
}

void keep_for_model(std::string_view model, const Vocabulary& vocabulary, std::vector<bool>& kept) {
  if (!is_sentencepiece_file(model)) return;
  const SentencePieceFile file = parse_sentencepiece_file(model, "the tokenizer");
  const auto keep = [&](std::string_view piece) {
    if (const std::optional<int32_t> id = vocabulary.find(piece)) kept[*id] = true;
  };
  Scores scores;
  for (const ModelPiece& piece : file.pieces) {
    if (piece.type != PieceType::normal) keep(piece.text);
    if (piece.type == PieceType::normal || piece.type == PieceType::unused) scores.emplace(piece.text, piece.score);
  }
  for (int32_t id = Vocabulary::control_count; file.is_bpe && id < vocabulary.size(); ++id) {
    if (kept[id] && scores.contains(vocabulary.token(id))) for_each_merge(vocabulary.token(id), scores, keep);
  }
}

}  // namespace

void keep_essentials(const Lexicon& lexicon, std::vector<bool>& kept) {
  const Vocabulary& vocabulary = lexicon.vocabulary();
  std::fill_n(kept.begin(), Vocabulary::control_count, true);
  for (int32_t id = Vocabulary::control_count; id < vocabulary.size(); ++id) {
    std::string_view token = vocabulary.token(id);
    if (lexicon.marking() == Marking::continuations && is_continued(token)) token.remove_suffix(continuation.size());
    if (text::count_characters(token) == 1 || byte_of_piece(token) ||
        (is_added_token(token) && !is_unused_token(token)))
      kept[id] = true;
  }
  if (!lexicon.is_imported()) return keep_for_model(lexicon.tokenizer_bytes(), vocabulary, kept);
  const ImportedFile& file = *lexicon.imported();
  for (const std::string& tag : file.tags) kept[vocabulary.find(tag).value_or(Vocabulary::unk)] = true;
  for (const int32_t id : lexicon.prefix(Side::source)) kept[id] = true;
  keep_for_model(file.source_model, vocabulary, kept);
  keep_for_model(file.target_model, vocabulary, kept);
}

std::string trim_tokenizer(const std::string& model, const Lexicon& lexicon, const std::vector<bool>& kept) {
  if (!is_sentencepiece_file(model)) return model;
  // Where the vocabulary lacked pieces before, Lexicon::encode() splits them, and must go on meeting the same ones.
  if (!lexicon.is_imported() && lexicon.tokenizer()->vocabulary().size() > lexicon.vocabulary().size()) return model;
  std::vector<ModelPiece> pieces = parse_sentencepiece_file(model, "the tokenizer").pieces;
  std::erase_if(pieces, [&](const ModelPiece& piece) {
    return !kept[lexicon.vocabulary().find(piece.text).value_or(Vocabulary::unk)];
  });
  return replace_pieces(model, pieces);
}

}  // namespace nmt::tokenizer
