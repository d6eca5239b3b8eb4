#include "tokenizer/lexicon.h"

#include <algorithm>
#include <mutex>

#include "base/error.h"
#include "base/units.h"
#include "text/language.h"
#include "text/sentence.h"
#include "text/unicode.h"
#include "tokenizer/imported_file.h"
#include "tokenizer/tokenizer.h"

namespace nmt::tokenizer {

struct Lexicon::Tables {
  Vocabulary vocabulary;
  std::string tokenizer_bytes;
  std::unique_ptr<const Tokenizer> tokenizer;
  Vocabulary kept_whole;
  Marking marking = Marking::none;
  std::array<size_t, 2> prefix_sizes{};  // by side: the ids that the tokenizer puts before a text
  mutable std::once_flag has_ranks;
  mutable std::vector<int32_t> ranks;
};

namespace {

Marking marking_of(const Vocabulary& vocabulary) {
  int64_t starts = 0, continued = 0, tokens = 0;
  for (int32_t id = Vocabulary::control_count; id < vocabulary.size(); ++id) {
    starts += vocabulary.token(id).starts_with(word_start);
    continued += is_continued(vocabulary.token(id));
    tokens += !byte_of_piece(vocabulary.token(id));
  }
  // A model of characters has only the one token that marks a space.
  if (50 * starts > tokens || vocabulary.find(word_start)) return Marking::word_starts;
  return 50 * continued > tokens ? Marking::continuations : Marking::none;
}

// Returns the tokens that must have been kept whole.
Vocabulary check_origin(const Vocabulary& vocabulary, const Tokenizer& tokenizer, const std::string& name) {
  std::vector<std::string> added, foreign;
  const bool codes = tokenizer.marking() == Marking::continuations;
  for (int32_t id = Vocabulary::control_count; id < vocabulary.size(); ++id) {
    const std::string_view token = vocabulary.token(id);
    if (!tokenizer.can_make(token)) (is_added_token(token) ? added : foreign).emplace_back(token);
  }
  // Other toolkits split words at more kinds of space than subword-nmt does, which leaves a few odd tokens.
  if (foreign.size() > (codes ? static_cast<size_t>(vocabulary.size()) / 100 : 0)) {
    fail("the tokenizer of {} cannot make {} of the vocabulary, such as {}; give the one that segmented the text", name,
         format_count(foreign.size(), "token"), text::quote(foreign.front()));
  }
  return Vocabulary(added);
}

// With a space for each control character.
std::string without_controls(std::string_view text) {
  std::string line;
  while (!text.empty()) {
    const char32_t code = text::take_character(text);
    text::append_character(text::is_control(code) ? ' ' : code, line);
  }
  return line;
}

}  // namespace

bool is_added_token(std::string_view token) {
  return (text::is_tag_token(token) && !byte_of_piece(token)) || token.starts_with("madeupword");
}

Lexicon::Lexicon(Vocabulary vocabulary, std::string tokenizer, const std::string& name) {
  auto tables = std::make_shared<Tables>();
  tables->vocabulary = std::move(vocabulary), tables->tokenizer_bytes = std::move(tokenizer);
  if (tables->tokenizer_bytes.empty()) {
    tables->marking = marking_of(tables->vocabulary);
  } else {
    tables->tokenizer = Tokenizer::parse(tables->tokenizer_bytes, name);
    // A pretrained vocabulary may well have tokens that its tokenizer never makes.
    if (tables->tokenizer->imported() == nullptr)
      tables->kept_whole = check_origin(tables->vocabulary, *tables->tokenizer, name);
    tables->marking = tables->tokenizer->marking();
  }
  tables_ = tables;
  if (!is_imported()) return;
  const ImportedFile& file = *tables->tokenizer->imported();
  // The prefix as a text comes out twice: as the prefix, and as itself.
  for (const Side side : {Side::source, Side::target}) {
    std::vector<int32_t> ids = encode(side == Side::source ? file.prefix : file.target_tag, side);
    ids.resize(ids.size() / 2);
    tables->prefix_sizes[static_cast<size_t>(side)] = ids.size();
    prefixes_[static_cast<size_t>(side)] = std::move(ids);
  }
}

Lexicon Lexicon::with_prefixes(std::string_view source, std::string_view target) const {
  Lexicon other = *this;
  other.prefixes_ = {};
  other.prefixes_ = {other.encode(source, Side::source), other.encode(target, Side::target)};
  return other;
}

const Vocabulary& Lexicon::vocabulary() const { return tables_->vocabulary; }
const std::string& Lexicon::tokenizer_bytes() const { return tables_->tokenizer_bytes; }
bool Lexicon::has_tokenizer() const { return tokenizer() != nullptr; }
const Tokenizer* Lexicon::tokenizer() const { return tables_->tokenizer.get(); }
Marking Lexicon::marking() const { return tables_->marking; }
const ImportedFile* Lexicon::imported() const { return has_tokenizer() ? tokenizer()->imported() : nullptr; }

void Lexicon::for_each_subword(std::string_view text, Side side,
                               const std::function<void(std::string_view)>& visit) const {
  Buffer tokens;
  text::append_tidied(Buffer(text).view(), tokens);
  if (has_tokenizer()) {
    Buffer line = std::exchange(tokens, Buffer());
    line.push_back('\n');
    Workspace workspace({.kept_whole = &tables_->kept_whole, .side = side}, 0);
    tokenizer()->segment(line.view(), 1, workspace, tokens);
    tokens.truncate(tokens.size() - 1);
  }
  text::for_each_token(tokens.view(), [&](std::string_view token) {
    if (!has_tokenizer() || vocabulary().find(token)) return visit(token);
    Buffer smaller;
    tokenizer()->split(token, vocabulary(), smaller);
    text::for_each_token(smaller.view(), visit);
  });
}

std::vector<int32_t> Lexicon::encode(std::string_view text, Side side) const {
  std::vector<int32_t> ids;
  for_each_subword(text, side,
                   [&](std::string_view token) { ids.push_back(vocabulary().find(token).value_or(Vocabulary::unk)); });
  if (ids.empty()) return ids;
  const auto start =
      ids.erase(ids.begin(), ids.begin() + static_cast<ptrdiff_t>(tables_->prefix_sizes[static_cast<size_t>(side)]));
  ids.insert(start, prefix(side).begin(), prefix(side).end());
  return ids;
}

std::string Lexicon::decode(std::span<const int32_t> ids) const {
  std::string tokens;
  for (const int32_t id : ids) {
    if (id < Vocabulary::unk || id >= vocabulary().size() || (id == Vocabulary::unk && is_imported())) continue;
    tokens.append(tokens.empty() ? "" : " ").append(vocabulary().token(id));
  }
  if (!has_tokenizer()) return without_controls(tokens);
  Buffer text;
  tokenizer()->join(tokens, text);
  return without_controls(text.view());
}

bool Lexicon::is_blank(int32_t id) const {
  if (id < Vocabulary::control_count) return id != Vocabulary::unk || is_imported();
  std::string_view token = vocabulary().token(id);
  if (is_unused_token(token) && is_imported()) return true;
  const bool marks_starts = has_tokenizer() && marking() == Marking::word_starts;
  if (const std::optional<char> byte = byte_of_piece(token); byte && marks_starts) {
    return static_cast<unsigned char>(*byte) <= ' ' || *byte == 0x7F;
  }
  if (has_tokenizer() && !marks_starts && is_continued(token)) token.remove_suffix(continuation.size());
  while (!token.empty()) {
    const char32_t code = text::take_character(token);
    if (!text::is_space(code) && !text::is_control(code) && code != 0xFEFF && !(marks_starts && code == 0x2581))
      return false;
  }
  return true;
}

size_t Lexicon::text_bytes(int32_t id) const {
  if (id < Vocabulary::control_count) return 0;
  const std::string_view token = vocabulary().token(id);
  if (marking() == Marking::word_starts) {
    return byte_of_piece(token) ? 1 : token.size() - (token.starts_with(word_start) ? word_start.size() - 1 : 0);
  }
  return marking() == Marking::continuations && is_continued(token) ? token.size() - continuation.size()
                                                                    : token.size() + 1;
}

// Our vocabularies list common tokens first. A pretrained one may be alphabetical, but its pieces have scores.
// Those with the lowest, which is where added characters stand, rank with the tokens that are no piece.
int32_t Lexicon::rank(int32_t id) const {
  if (!is_imported()) return std::max(id, Vocabulary::control_count);
  std::call_once(tables_->has_ranks, [this] {
    std::vector<ModelPiece> pieces = parse_sentencepiece_file(imported()->source_model, "the tokenizer").pieces;
    std::erase_if(pieces, [](const ModelPiece& piece) { return piece.type != PieceType::normal; });
    std::ranges::stable_sort(pieces, std::greater(), &ModelPiece::score);
    const float lowest = pieces.empty() ? 0 : pieces.back().score;
    std::erase_if(pieces, [&](const ModelPiece& piece) { return piece.score == lowest; });
    tables_->ranks.assign(vocabulary().size(), vocabulary().size());
    for (int32_t place = Vocabulary::control_count; const ModelPiece& piece : pieces) {
      if (const std::optional<int32_t> found = vocabulary().find(piece.text)) tables_->ranks[*found] = place++;
    }
  });
  return tables_->ranks[id];
}

}  // namespace nmt::tokenizer
