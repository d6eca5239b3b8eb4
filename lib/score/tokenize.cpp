#include "score/tokenize.h"

#include <algorithm>
#include <array>
#include <utility>

#include "text/unicode.h"

namespace nmt::score {
namespace {

using Text = std::u32string;

// Python, in which the scores are defined, also splits at the four ASCII separators.
bool splits_words(char32_t code) { return text::is_space(code) || (code >= 0x1C && code <= 0x1F); }
bool is_digit(char32_t code) { return code >= '0' && code <= '9'; }
bool is_stop(char32_t code) { return code == '.' || code == ','; }

bool is_lone_symbol(char32_t code) {
  return code < 0x80 &&
         std::string_view(R"( !"#$%&()*+/:;<=>?@[\]^_`{|}~)").find(static_cast<char>(code)) != Text::npos;
}

// sacreBLEU's ranges as they take effect: the first was meant for characters beyond U+20000, which are left out.
bool is_chinese(char32_t code) {
  static constexpr std::array<std::array<char32_t, 2>, 13> ranges{{{0x2001, 0x2A6D},
                                                                   {0x2E80, 0x2FDF},
                                                                   {0x2FF0, 0x303F},
                                                                   {0x3100, 0x312F},
                                                                   {0x31A0, 0x31EF},
                                                                   {0x3200, 0x4DB5},
                                                                   {0x4E00, 0x9FBB},
                                                                   {0xF900, 0xFA2D},
                                                                   {0xFA30, 0xFA6A},
                                                                   {0xFA70, 0xFAD9},
                                                                   {0xFE10, 0xFE1F},
                                                                   {0xFE30, 0xFE4F},
                                                                   {0xFF00, 0xFFEF}}};
  return std::any_of(ranges.begin(), ranges.end(), [&](auto range) { return code >= range[0] && code <= range[1]; });
}

Text widen(std::string_view text, bool lowercase) {
  const std::string lower = lowercase ? text::to_lower(text) : "";
  if (lowercase) text = lower;
  Text wide;
  while (!text.empty()) wide += text::take_character(text);
  return wide;
}

Text replace_all(const Text& text, std::u32string_view from, std::u32string_view to) {
  Text changed;
  size_t start = 0;
  for (size_t at = 0; (at = text.find(from, start)) != Text::npos; start = at + from.size()) {
    changed.append(text, start, at - start).append(to);
  }
  return changed.append(text, start);
}

Text set_apart(const Text& text, bool (*picks)(char32_t)) {
  Text spaced;
  for (const char32_t code : text) {
    if (picks(code)) {
      spaced.append({' ', code, ' '});
    } else {
      spaced += code;
    }
  }
  return spaced;
}

// Sets apart one character of each matching pair. As with a regular expression, matches do not overlap.
Text split_pairs(const Text& text, bool (*matches)(char32_t, char32_t), bool set_first_apart) {
  Text spaced;
  for (size_t at = 0; at < text.size(); ++at) {
    if (at + 1 == text.size() || !matches(text[at], text[at + 1])) {
      spaced += text[at];
      continue;
    }
    if (set_first_apart) spaced += ' ';
    spaced.append({text[at], ' ', text[at + 1]});
    if (!set_first_apart) spaced += ' ';
    ++at;
  }
  return spaced;
}

Text split_punctuation(Text text) {
  text = set_apart(text, is_lone_symbol);
  text = split_pairs(
      text, [](char32_t a, char32_t b) { return !is_digit(a) && is_stop(b); }, false);
  text = split_pairs(
      text, [](char32_t a, char32_t b) { return is_stop(a) && !is_digit(b); }, true);
  return split_pairs(
      text, [](char32_t a, char32_t b) { return is_digit(a) && b == '-'; }, false);
}

Text mteval_13a(Text text) {
  text = replace_all(text, U"<skipped>", U"");
  text = replace_all(text, U"&quot;", U"\"");
  text = replace_all(text, U"&amp;", U"&");
  text = replace_all(text, U"&lt;", U"<");
  text = replace_all(text, U"&gt;", U">");
  return split_punctuation(U' ' + text + U' ');
}

// The hyphen becomes the token that those papers' scripts use, which a dash between spaces does not match.
Text split_compounds(const Text& text) {
  Text spaced;
  for (size_t at = 0; at < text.size(); ++at) {
    spaced += text[at];
    if (at + 2 < text.size() && text[at + 1] == '-' && !splits_words(text[at]) && !splits_words(text[at + 2])) {
      spaced.append(U" ##AT##-##AT## ") += text[at + 2];
      at += 2;
    }
  }
  return spaced;
}

}  // namespace

// A word has far fewer ideographs than letters, so a fifth of the letters is about half of the words. `zh` does not
// split kana or Thai.
ScoreTokens suitable_tokens(std::span<const std::string> references) {
  size_t spaced = 0, han = 0, other = 0;
  for (std::string_view rest : references) {
    while (!rest.empty()) {
      const char32_t code = text::take_character(rest);
      const text::Script script = text::script_of(code);
      if (script == text::Script::spaced) ++spaced;
      if (script == text::Script::ideographic || script == text::Script::unspaced) ++(is_chinese(code) ? han : other);
    }
  }
  if (4 * (han + other) <= spaced) return ScoreTokens::mteval_13a;
  return han >= 9 * other ? ScoreTokens::chinese : ScoreTokens::characters;
}

std::vector<Text> score_tokens(std::string_view text, const TokenOptions& options) {
  Text wide = widen(text::trim(text), options.lowercase);
  switch (options.tokens) {
    case ScoreTokens::mteval_13a: wide = mteval_13a(wide); break;
    case ScoreTokens::chinese: wide = split_punctuation(set_apart(wide, is_chinese)); break;
    case ScoreTokens::characters: wide = set_apart(wide, [](char32_t) { return true; }); break;
    case ScoreTokens::none: break;
  }
  if (options.compound_split) wide = split_compounds(wide);
  std::vector<Text> tokens;
  bool inside = false;
  for (const char32_t code : wide) {
    const bool was_inside = std::exchange(inside, !splits_words(code));
    if (inside && !was_inside) tokens.emplace_back();
    if (inside) tokens.back() += code;
  }
  return tokens;
}

Text score_characters(std::string_view text) {
  Text wide = widen(text, false);
  std::erase_if(wide, splits_words);
  return wide;
}

}  // namespace nmt::score
