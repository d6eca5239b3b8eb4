#include "convert/new_characters.h"

#include <unicode/translit.h>

#include <algorithm>

#include "base/error.h"
#include "text/unicode.h"
#include "text/words.h"

namespace nmt::convert {
namespace {

using tokenizer::Side;
using tokenizer::Vocabulary;

std::vector<std::string> characters_of(std::string_view text) {
  std::vector<std::string> characters;
  for (size_t at = 0; at < text.size(); at += characters.back().size())
    characters.emplace_back(text.substr(at, text::character_size(text[at])));
  return characters;
}

// O for Ö, l for ł, and OE for Œ.
std::string without_accents(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  static const std::unique_ptr<const icu::Transliterator> rules(
      icu::Transliterator::createInstance("NFD; [:Mn:] Remove; Latin-ASCII", UTRANS_FORWARD, status));
  if (!rules) fail("ICU lacks its rules for Latin letters; install it again");
  icu::UnicodeString changed = icu::UnicodeString::fromUTF8(text);
  rules->transliterate(changed);
  std::string plain;
  return changed.toUTF8String(plain);
}

// They are rarer than any piece that it has, so no other text is segmented otherwise.
std::string with_pieces(const std::string& model, const std::set<std::string>& added) {
  if (added.empty()) return model;
  std::vector<tokenizer::ModelPiece> pieces = tokenizer::parse_sentencepiece_file(model, "the tokenizer").pieces;
  const float lowest = std::ranges::min(pieces, {}, &tokenizer::ModelPiece::score).score;
  for (const std::string& piece : added) pieces.push_back({piece, lowest});
  return tokenizer::replace_pieces(model, pieces);
}

}  // namespace

NewCharacters::NewCharacters(const tokenizer::Lexicon& lexicon) : lexicon_(lexicon) {
  const tokenizer::ImportedFile* const file = lexicon.imported();
  if (file == nullptr) return;
  const auto open = [](const std::string& model) {
    return model.empty() ? nullptr : tokenizer::Tokenizer::parse(model, "the tokenizer");
  };
  models_ = {open(file->source_model), open(file->target_model)};
}

// SentencePiece gives a run of characters that it lacks as one piece.
void NewCharacters::read(std::string_view text, Side side) {
  if (!lexicon_.has_tokenizer()) return;
  const size_t own = side == Side::target && models_[1] ? 1 : 0;
  const auto add_token = [&](std::string_view token) {
    if (!lexicon_.vocabulary().find(token)) tokens_.emplace(token);
  };
  lexicon_.for_each_subword(text, side, [&](std::string_view piece) {
    if (!models_[own] || models_[own]->has_piece(piece)) return add_token(piece);
    if (std::ranges::count(lexicon_.imported()->tags, piece) > 0) return;
    for (const std::string& character : characters_of(piece)) {
      add_token(character);
      // A new token has a row on either side, so both sides get its piece.
      for (size_t other = 0; other < 2; ++other) {
        if (models_[other] && !models_[other]->has_piece(character) && (other == own || tokens_.contains(character)))
          pieces_[other].insert(character);
      }
    }
  });
}

tokenizer::ImportedFile NewCharacters::added_to(tokenizer::ImportedFile file) const {
  file.source_model = with_pieces(file.source_model, pieces_[0]);
  file.target_model = with_pieces(file.target_model, pieces_[1]);
  return file;
}

// T5 and NLLB have met the character as <unk>, and say that where it belongs. So it starts there, and leans towards the
// similar letters, away from the average one. Their rows are too long for a little training to move them far.
Mixture start_of_token(const tokenizer::Lexicon& lexicon, std::string_view token) {
  constexpr double lean = 0.5;
  const Vocabulary& vocabulary = lexicon.vocabulary();
  const bool goes_on = lexicon.marking() == tokenizer::Marking::continuations && tokenizer::is_continued(token);
  const std::string_view mark = goes_on ? tokenizer::continuation : "",
                         text = token.substr(0, token.size() - mark.size());
  const auto ids_of = [&](const std::string& characters) {
    std::set<int32_t> ids;
    for (const std::string& character : characters_of(characters)) {
      if (const std::optional<int32_t> id = vocabulary.find(character + std::string(mark))) ids.insert(*id);
    }
    return ids;
  };
  const std::set<int32_t> similar = ids_of(without_accents(text) + text::to_lower(text) + text::to_upper(text));
  const std::set<int32_t> average = ids_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
  if (similar.empty() || average.empty()) return {{Vocabulary::unk, 1}};
  const bool says_unknown = lexicon.is_imported() && lexicon.imported()->family != tokenizer::Family::marian;
  Mixture mixture;
  if (says_unknown) mixture[Vocabulary::unk] = 1;
  for (const int32_t id : similar) mixture[id] += lean / static_cast<double>(similar.size());
  for (const int32_t id : average) mixture[id] += ((says_unknown ? 0 : 1) - lean) / static_cast<double>(average.size());
  return mixture;
}

}  // namespace nmt::convert
