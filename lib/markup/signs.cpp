#include "markup/signs.h"

#include <algorithm>

#include "base/strings.h"
#include "markup/cursor.h"

namespace nmt::markup {
namespace {

using text::character_at;
using text::Range;

struct Replacement {
  Range range;
  std::string text;
};

// The codes within a replaced range are dropped.
void replace_in(Segment& segment, std::vector<Replacement> replacements) {
  if (replacements.empty()) return;
  std::ranges::stable_sort(replacements, {},
                           [](const Replacement& one) { return std::pair(one.range.begin, one.range.end); });
  Segment result{.is_prose = segment.is_prose};
  size_t done = 0;
  for (const auto& [range, text] : replacements) {
    result.append(segment, {done, range.begin});
    result.text += text;
    done = range.end;
  }
  result.append(segment, {done, segment.text.size()});
  segment = std::move(result);
}

// 0 for an entity that is no character of a word.
char32_t character_of(std::string_view entity) {
  const std::string_view name = entity.substr(1, entity.size() - 2);
  if (name[0] == '#') {
    const bool is_hex = name[1] == 'x' || name[1] == 'X';
    const char32_t code = to_number<uint32_t>(name.substr(is_hex ? 2 : 1), is_hex ? 16 : 10).value_or(0);
    const bool is_wanted = code == '&' || code == '\'' || code == '"' || (code >= 0x2010 && code <= 0x201E);
    return is_wanted || (code < 0x110000 && text::is_any_letter(code)) ? code : 0;
  }
  constexpr auto signs = std::to_array<std::pair<std::string_view, char32_t>>({{"amp", '&'},
                                                                               {"apos", '\''},
                                                                               {"quot", '"'},
                                                                               {"lsquo", U'‘'},
                                                                               {"rsquo", U'’'},
                                                                               {"ldquo", U'“'},
                                                                               {"rdquo", U'”'},
                                                                               {"szlig", U'ß'}});
  constexpr auto accents = std::to_array<std::pair<std::string_view, const char*>>({{"grave", "\u0300"},
                                                                                    {"acute", "\u0301"},
                                                                                    {"circ", "\u0302"},
                                                                                    {"tilde", "\u0303"},
                                                                                    {"uml", "\u0308"},
                                                                                    {"ring", "\u030A"},
                                                                                    {"cedil", "\u0327"}});
  for (const auto& [known, code] : signs) {
    if (name == known) return code;
  }
  for (const auto& [known, accent] : accents) {
    const std::string letter = name.substr(1) == known ? text::compose_accents(name[0] + std::string(accent)) : "";
    if (text::count_characters(letter) == 1) return character_at(letter, 0);
  }
  return 0;
}

// A label has one mark. That is at the start of a word, or before a small letter, unlike those of R&D and AT&T.
std::optional<Replacement> find_accelerator(const Segment& segment, Signs& signs,
                                            const std::function<bool(std::string_view)>& is_word) {
  constexpr size_t longest_label = 200;
  if (segment.is_prose || segment.text.size() > longest_label) return std::nullopt;
  // What seemed an identifier may be a word with a mark.
  Segment label = segment;
  std::erase_if(label.codes, [&](const InlineCode& code) {
    std::string word(code.range.in(segment.text));
    if (code.syntax != SpanKind::notation || std::erase(word, '_') != 1 || !is_letter(word[0])) return false;
    const bool is_plain = std::all_of(word.begin() + 1, word.end(), is_small);
    return is_plain && (is_capital(word[0]) || (!segment.text.ends_with('.') && is_word(word)));
  });
  const std::string prose = label.prose();
  for (const char mark : {'&', '_', '~'}) {
    std::vector<size_t> places;
    for (size_t at = 0; (at = prose.find(mark, at)) != std::string::npos; ++at) {
      if (prose[at + 1] != ' ' || mark != '&') places.push_back(at);
    }
    if (places.size() != 1) continue;
    const size_t at = places[0];
    const char32_t before = text::character_before(prose, at), key = character_at(prose, at + 1);
    const bool is_inside = text::is_in_word(before);
    if (is_inside ? !text::is_lower(key) : !text::is_any_letter(key) || (mark == '~' && !text::is_upper(key))) continue;
    signs.mark = mark, signs.key = key;
    return Replacement{{at, at + 1}, ""};
  }
  return std::nullopt;
}

size_t place_of_mark(std::string_view prose, char32_t key) {
  std::string wanted;
  text::append_character(key, wanted);
  std::pair best(0, std::string_view::npos);
  for (size_t at = 0; at < prose.size(); at += text::character_size(prose[at])) {
    const std::string_view letter = prose.substr(at, text::character_size(prose[at]));
    if (!text::is_upper(character_at(letter, 0)) && !text::is_lower(character_at(letter, 0))) continue;
    // Any keyboard has the letters of ASCII.
    const int merit = 1 + (text::to_lower(letter) == text::to_lower(wanted) ? 4 : 0) + (letter.size() == 1 ? 2 : 0) +
                      (text::is_in_word(text::character_before(prose, at)) ? 0 : 1);
    if (merit > best.first) best = {merit, at};
  }
  return best.second;
}

}  // namespace

Signs take_signs(Segment& segment, const std::function<bool(std::string_view)>& is_word, bool decodes) {
  Signs signs;
  std::vector<Replacement> replacements;
  if (std::optional<Replacement> mark = find_accelerator(segment, signs, is_word)) replacements.push_back(*mark);
  if (signs.mark == '&') signs.escapes.emplace_back('&', "&&");
  for (InlineCode& code : segment.codes) {
    const std::string_view own = code.range.in(segment.text);
    if (own == "&&") code.token = "&";
    const char32_t character = code.syntax == SpanKind::entity && decodes ? character_of(own) : 0;
    if (character == 0) continue;
    std::string shown;
    text::append_character(character, shown);
    if (character == '&' && !text::touches_word(segment.text, code.range)) {
      code.token = shown;
      continue;
    }
    replacements.push_back({code.range, shown});
    if (std::ranges::none_of(signs.escapes, [&](const auto& escape) { return escape.first == character; }))
      signs.escapes.emplace_back(character, own);
  }
  replace_in(segment, std::move(replacements));
  return signs;
}

void put_signs(Segment& translation, const Signs& signs) {
  if (signs.mark == 0 && signs.escapes.empty()) return;
  const std::string prose = translation.prose();
  std::vector<Replacement> replacements;
  for (size_t at = 0; at < prose.size(); at += text::character_size(prose[at])) {
    for (const auto& [character, spelling] : signs.escapes) {
      if (character_at(prose, at) != character) continue;
      replacements.push_back({{at, at + text::character_size(prose[at])}, spelling});
      break;
    }
  }
  if (const size_t at = signs.mark != 0 ? place_of_mark(prose, signs.key) : 0; at == std::string::npos) {
    // A script without capitals has no key for its letters, so the source's follows: ファイル(&F)...
    std::string key;
    text::append_character(signs.key, key);
    const size_t end = strip_back(prose, " .:").size() - (prose.ends_with("…") ? 3 : 0);
    replacements.push_back({{end, end}, std::string{'(', signs.mark} + text::to_upper(key) + ")"});
  } else if (signs.mark != 0) {
    replacements.push_back({{at, at}, std::string(1, signs.mark)});
  }
  replace_in(translation, std::move(replacements));
}

}  // namespace nmt::markup
