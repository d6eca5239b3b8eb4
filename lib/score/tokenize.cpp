#include "score/tokenize.h"

#include <unicode/regex.h>
#include <unicode/uniset.h>

#include <utility>

#include "base/error.h"
#include "text/unicode.h"

namespace nmt::score {
namespace {

// sacreBLEU's ranges as they take effect: the first was meant for characters beyond U+20000, which are left out.
const std::string chinese_characters = R"([\u2001-\u2A6D\u2E80-\u2FDF\u2FF0-\u303F\u3100-\u312F\u31A0-\u31EF)"
                                       R"(\u3200-\u4DB5\u4E00-\u9FBB\uF900-\uFA2D\uFA30-\uFA6A\uFA70-\uFAD9)"
                                       R"(\uFE10-\uFE1F\uFE30-\uFE4F\uFF00-\uFFEF])";

// Python, in which the scores are defined, also splits at the four ASCII separators.
bool splits_words(char32_t code) { return text::is_space(code) || (code >= 0x1C && code <= 0x1F); }

// Python's re.sub(), for one thread.
class Rule {
 public:
  Rule(const std::string& pattern, const char* replacement)
      : matcher_(pattern.c_str(), 0, status_), replacement_(replacement) {}

  void apply(icu::UnicodeString& text) {
    text = matcher_.reset(text).replaceAll(replacement_, status_);
    if (U_FAILURE(status_) != 0) fail("ICU cannot split a text into tokens ({})", u_errorName(status_));
  }

 private:
  UErrorCode status_ = U_ZERO_ERROR;
  icu::RegexMatcher matcher_;
  icu::UnicodeString replacement_;
};

std::string set_tokens_apart(std::string_view sentence, const TokenOptions& options) {
  thread_local Rule characters(R"(\S)", " $0 "), chinese(chinese_characters, " $0 ");
  thread_local Rule punctuation[] = {{R"([\{-\~\[-\`\!-\&\(-\+\:-\@\/])", " $0 "},
                                     {"([^0-9])([.,])", "$1 $2 "},
                                     {"([.,])([^0-9])", " $1 $2"},
                                     {"([0-9])(-)", "$1 $2 "}};
  // The hyphen becomes the token that those papers' scripts use, which a dash between spaces does not match.
  thread_local Rule compounds(R"(([^\s\x1C-\x1F])-([^\s\x1C-\x1F]))", "$1 ##AT##-##AT## $2");

  icu::UnicodeString text = icu::UnicodeString::fromUTF8(sentence);
  if (options.tokens == ScoreTokens::mteval_13a) {
    text.findAndReplace(u"<skipped>", u"").findAndReplace(u"&quot;", u"\"").findAndReplace(u"&amp;", u"&");
    text.findAndReplace(u"&lt;", u"<").findAndReplace(u"&gt;", u">").insert(0, u' ').append(u' ');
  }
  if (options.tokens == ScoreTokens::characters) characters.apply(text);
  if (options.tokens == ScoreTokens::chinese) chinese.apply(text);
  if (options.tokens == ScoreTokens::mteval_13a || options.tokens == ScoreTokens::chinese) {
    for (Rule& rule : punctuation) rule.apply(text);
  }
  if (options.compound_split) compounds.apply(text);
  std::string spaced;
  return text.toUTF8String(spaced);
}

}  // namespace

// A word has far fewer ideographs than letters, so a fifth of the letters is about half of the words. `zh` does not
// split kana or Thai.
ScoreTokens suitable_tokens(std::span<const std::string> references) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::UnicodeSet chinese(chinese_characters.c_str(), status);
  size_t spaced = 0, han = 0, other = 0;
  for (std::string_view rest : references) {
    while (!rest.empty()) {
      const char32_t code = text::take_character(rest);
      const text::Script script = text::script_of(code);
      if (script == text::Script::spaced) ++spaced;
      if (script == text::Script::ideographic || script == text::Script::unspaced)
        ++(chinese.contains(static_cast<UChar32>(code)) != 0 ? han : other);
    }
  }
  if (4 * (han + other) <= spaced) return ScoreTokens::mteval_13a;
  return han >= 9 * other ? ScoreTokens::chinese : ScoreTokens::characters;
}

std::vector<std::string> score_tokens(std::string_view text, const TokenOptions& options) {
  text = text::trim(text);
  const std::string spaced = set_tokens_apart(options.lowercase ? text::to_lower(text) : text, options);
  std::vector<std::string> tokens;
  bool inside = false;
  for (std::string_view rest = spaced; !rest.empty();) {
    const char32_t code = text::take_character(rest);
    const bool was_inside = std::exchange(inside, !splits_words(code));
    if (inside) text::append_character(code, was_inside ? tokens.back() : tokens.emplace_back());
  }
  return tokens;
}

std::u32string score_characters(std::string_view text) {
  std::u32string characters;
  while (!text.empty()) characters += text::take_character(text);
  std::erase_if(characters, splits_words);
  return characters;
}

std::vector<std::string> chrf_words(std::string_view text) {
  const auto is_mark = [](char byte) { return byte > 0 && std::ispunct(static_cast<unsigned char>(byte)) != 0; };
  std::vector<std::string> words;
  for (const std::string& word : score_tokens(text, {.tokens = ScoreTokens::none})) {
    const size_t cut = is_mark(word.back()) ? word.size() - 1 : is_mark(word.front()) ? 1 : 0;
    if (cut > 0) words.push_back(word.substr(0, cut));
    words.push_back(word.substr(cut));
  }
  return words;
}

}  // namespace nmt::score
