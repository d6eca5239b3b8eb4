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

// A message for ICU or Java writes each apostrophe twice, as in Can''t open ''{0}''.
void take_apostrophes(const Segment& segment, Signs& signs, std::vector<Replacement>& replacements) {
  if (segment.is_prose || std::ranges::count(segment.codes, SpanKind::brace, &InlineCode::syntax) == 0) return;
  signs.guards_braces = !contains(segment.text, "'{");
  const std::string prose = segment.prose();
  std::vector<Replacement> pairs;
  for (size_t at = 0; (at = prose.find('\'', at)) != std::string::npos; at += 2) {
    const Range pair{at, at + 2};
    const bool is_attached = text::touches_word(prose, pair) || text::character_before(segment.text, at) == '}' ||
                             character_at(segment.text, pair.end) == '{';
    if (prose[at + 1] != '\'' || !is_attached) return;
    pairs.push_back({pair, "'"});
  }
  if (!pairs.empty()) signs.escapes["'"] = "''";
  replacements.insert(replacements.end(), pairs.begin(), pairs.end());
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

Signs take_signs(Segment& segment, const SignRules& rules) {
  Signs signs;
  std::vector<Replacement> replacements;
  if (std::optional<Replacement> mark = find_accelerator(segment, signs, rules.is_word)) replacements.push_back(*mark);
  take_apostrophes(segment, signs, replacements);
  for (InlineCode& code : segment.codes) {
    const std::string_view own = code.range.in(segment.text);
    if (own == "&&") code.token = "&";
    const char32_t character = code.syntax == SpanKind::entity && rules.takes_entities ? character_of(own) : 0;
    if (character == 0) continue;
    std::string shown;
    text::append_character(character, shown);
    if (character == '&' && !text::touches_word(segment.text, code.range)) {
      code.token = shown;
      continue;
    }
    replacements.push_back({code.range, shown});
    signs.escapes.emplace(shown, own);
  }
  if (signs.mark == '&') signs.escapes.emplace("&", "&&");
  if (rules.takes_ellipses) {
    constexpr std::string_view ellipsis = "…";
    const std::string prose = segment.prose();
    for (size_t at = 0; (at = prose.find(ellipsis, at)) != std::string::npos; ++at)
      replacements.push_back({{at, at + ellipsis.size()}, "..."});
    if (contains(prose, ellipsis)) signs.escapes.emplace("...", ellipsis);
  }
  replace_in(segment, std::move(replacements));
  return signs;
}

void put_signs(Segment& translation, const Signs& signs) {
  if (signs.mark == 0 && signs.escapes.empty() && !signs.guards_braces) return;
  const std::string prose = translation.prose();
  std::vector<Replacement> replacements;
  for (Range sign{}; sign.end < prose.size();) {
    const size_t at = sign.end;
    sign = {at, at + (prose.compare(at, 3, "...") == 0 ? 3 : text::character_size(prose[at]))};
    if (const auto escape = signs.escapes.find(sign.in(prose)); escape != signs.escapes.end()) {
      replacements.push_back({sign, escape->second});
    } else if (signs.guards_braces && prose[at] == '\'' && translation.text[at + 1] == '{' &&
               text::is_any_letter(text::character_before(prose, at))) {
      replacements.push_back({sign, "’"});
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
