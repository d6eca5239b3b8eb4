#include "tokenizer/learn.h"

#include <algorithm>

#include "base/error.h"
#include "text/language.h"
#include "text/unicode.h"
#include "tokenizer/dictionary.h"
#include "tokenizer/merge_learner.h"
#include "tokenizer/pieces.h"
#include "tokenizer/reserved_tokens.h"
#include "tokenizer/sentencepiece_file.h"

namespace nmt::tokenizer {
namespace {

constexpr uint32_t max_piece_characters = 16;  // as in SentencePiece
constexpr char32_t code_count = 0x110000;

// These would be taken for a line end or a mark if segmented text held them as they are.
bool needs_bytes(char32_t code) { return text::is_control(code) || code == 0x2581 || code == 0xFEFF; }

// Cuts a word wherever no piece may span: at a change of script, as SentencePiece does, and round reserved tokens.
// So no piece can spell a marker such as </s>. The word begins with a space, which stays with its first part.
template <class Visit>
void for_each_part(std::string_view word, const ReservedTokens& reserved, Visit visit) {
  const char* start = word.data();
  const auto finish_part = [&](const char* end, const char* next) {
    if (end > start) visit(std::string_view(start, end));
    start = next;
  };
  text::Script current = text::Script::inherited;
  for (word.remove_prefix(1); !word.empty();) {
    const char* const here = word.data();
    const size_t reserved_size = reserved.match(word);
    word.remove_prefix(reserved_size);
    const char32_t code = reserved_size > 0 ? 0 : text::take_character(word);
    if (needs_bytes(code)) {
      finish_part(here, word.data());
      current = text::Script::inherited;
    } else if (const text::Script script = text::script_of(code);
               script != current && script != text::Script::inherited) {
      if (current != text::Script::inherited) finish_part(here, here);
      current = script;
    }
  }
  finish_part(word.data(), nullptr);
}

WordCounts split_into_parts(const WordCounts& words, const std::vector<std::string>& reserved_list) {
  ReservedTokens reserved;
  for (const std::string& token : reserved_list) reserved.add(token);
  WordCounts parts{text::StringTable(words.counts.size() / 2)};
  Buffer spaced;
  std::vector<std::pair<std::string_view, uint64_t>> found;
  // A batch of parts is prefetched before any is added.
  for (int32_t first = 0, end = 0; first < words.words.size(); first = end) {
    end = std::min(first + 32, words.words.size());
    spaced.clear();
    for (int32_t id = first; id < end; ++id) {
      spaced.push_back(' ');
      spaced.append(words.words[id]);
    }
    found.clear();
    std::string_view rest = spaced.view();
    for (int32_t id = first; id < end; rest.remove_prefix(1 + words.words[id++].size())) {
      for_each_part(rest.substr(0, 1 + words.words[id].size()), reserved, [&](std::string_view part) {
        parts.words.prefetch_padded(part);
        found.emplace_back(part, words.counts[id]);
      });
    }
    for (const auto& [part, count] : found) parts.add(part, count);
  }
  return parts;
}

// The most frequent first. The space is always among them, and so is any other ASCII character for which there is room.
std::vector<char32_t> choose_characters(const WordCounts& parts, double coverage, size_t room) {
  std::vector<uint64_t> counts(0x80);
  uint64_t total = 0;
  for (int32_t id = 0; id < parts.words.size(); ++id) {
    for (std::string_view text = parts.words[id]; !text.empty(); total += parts.counts[id]) {
      const char32_t code = text::take_character(text);
      if (code >= counts.size()) counts.resize(code + 1);
      counts[code] += parts.counts[id];
    }
  }
  std::vector<std::pair<uint64_t, char32_t>> ranked;
  for (char32_t code = 0; code < counts.size(); ++code) {
    if (counts[code] > 0 && code != ' ') ranked.emplace_back(~counts[code], code);
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<char32_t> chosen{' '};
  uint64_t covered = counts[' '];
  for (const auto& [rank, code] : ranked) {
    const bool wanted = code < 0x80 || static_cast<double>(covered) < coverage * static_cast<double>(total);
    if (wanted && chosen.size() < room) chosen.push_back(code);
    covered += counts[code];
  }
  return chosen;
}

std::string piece_text(char32_t code) {
  std::string text;
  text::append_character(code == ' ' ? 0x2581 : code, text);
  return text;
}

void add_words(const WordCounts& parts, const std::vector<char32_t>& characters, MergeLearner& learner) {
  std::vector<int32_t> symbol_of(*std::max_element(characters.begin(), characters.end()) + 1, -1), symbols;
  for (const char32_t code : characters) symbol_of[code] = learner.add_symbol(piece_text(code));
  for (int32_t id = 0; id < parts.words.size(); ++id) {
    for (std::string_view text = parts.words[id]; !text.empty();) {
      const char32_t code = text::take_character(text);
      const int32_t symbol = code < symbol_of.size() ? symbol_of[code] : -1;
      if (symbol >= 0) symbols.push_back(symbol);
      if (symbol >= 0 && !text.empty()) continue;
      learner.add_word(symbols, parts.counts[id]);
      symbols.clear();
    }
  }
}

}  // namespace

std::vector<std::string> find_language_tags(const WordCounts& words, const std::vector<std::string>& reserved) {
  text::StringTable known;
  for (const std::string& token : reserved) known.add(token);
  std::vector<std::string> tags;
  for (int32_t id = 0; id < words.words.size(); ++id) {
    const std::string_view tag = text::language_tag_at(words.words[id]);
    const int32_t next = known.size();
    if (!tag.empty() && known.add(tag) == next) tags.emplace_back(tag);
  }
  return tags;
}

void check_piece_options(const PieceOptions& options) {
  text::StringTable seen;
  const Vocabulary controls;
  for (int32_t id = 0; id < controls.size(); ++id) seen.add(controls.token(id));
  for (const std::string& token : options.reserved) {
    bool good = Vocabulary::is_token(token) && token.size() <= ReservedTokens::max_bytes;
    for (std::string_view rest = token; good && !rest.empty();) good = !needs_bytes(text::take_character(rest));
    if (!good)
      fail_usage(bad_reserved_token, "the token {} must be 1 to 256 bytes of UTF-8, with no space or control character",
                 text::quote(token));
    const int32_t next = seen.size();
    if (byte_of_piece(token) || seen.add(token) != next) {
      fail_usage(bad_reserved_token, "{} is given twice, or is a token that every model has", text::quote(token));
    }
  }
  const size_t least = fixed_piece_count + options.reserved.size() + 1;
  if (options.vocabulary_size < least) {
    fail_usage(small_vocabulary,
               "the vocabulary needs at least {} tokens, to hold the 256 bytes and the special tokens", least);
  }
}

LearntTokenizer learn_sentencepiece(WordCounts words, const PieceOptions& options) {
  check_piece_options(options);
  const size_t room = options.vocabulary_size - fixed_piece_count - options.reserved.size();
  words = split_into_parts(words, options.reserved);
  // A small vocabulary for Chinese would otherwise be all characters and no merges.
  const std::vector<char32_t> characters = choose_characters(words, options.character_coverage, room - room / 4);
  MergeLearner learner(max_piece_characters, words.words.text_bytes());
  add_words(words, characters, learner);
  words = {};

  std::vector<std::string> pieces;
  for (const auto& [left, right] : learner.learn(room - characters.size())) {
    pieces.push_back(learner.text(left) + learner.text(right));
  }
  const size_t merges = pieces.size();
  for (const char32_t code : characters) pieces.push_back(piece_text(code));
  return {write_sentencepiece_file(options.reserved, pieces), merges,
          fixed_piece_count + options.reserved.size() + pieces.size()};
}

LearntTokenizer learn_codes(WordCounts words, size_t merges) {
  MergeLearner learner(UINT32_MAX, words.words.text_bytes());
  std::vector<int32_t> symbol_of(2 * code_count, -1), symbols;  // inside a word, and at its end
  for (int32_t id = 0; id < words.words.size(); ++id) {
    symbols.clear();
    for (std::string_view text = words.words[id]; !text.empty();) {
      const std::string_view character = text.substr(0, text::character_size(text[0]));
      const char32_t code = text::take_character(text);
      int32_t& symbol = symbol_of[2 * code + (text.empty() ? 1 : 0)];
      if (symbol < 0) symbol = learner.add_symbol(std::string(character).append(text.empty() ? codes_word_end : ""));
      symbols.push_back(symbol);
    }
    learner.add_word(symbols, words.counts[id]);
  }
  words = {};

  LearntTokenizer learnt{std::string(codes_header) + '\n'};
  for (const auto& [left, right] : learner.learn(merges)) {
    learnt.bytes += learner.text(left) + ' ' + learner.text(right) + '\n';
    learnt.size = ++learnt.merges;
  }
  return learnt;
}

}  // namespace nmt::tokenizer
