#include "text/number_words.h"

#include <unicode/rbnf.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "text/scan.h"
#include "text/unicode.h"
#include "text/words.h"

namespace nmt::text {
namespace {

using Words = std::set<std::string>;

// ICU's spell-out rules for one language, with the words that they have given so far.
class Speller {
 public:
  explicit Speller(const std::string& language) : rules_(icu::URBNF_SPELLOUT, icu::Locale(language.c_str()), status_) {}

  // Cardinal and ordinal, in every gender and case.
  const Words& words_for(int number) {
    const auto [entry, is_new] = words_.try_emplace(number);
    for (int i = 0; is_new && U_SUCCESS(status_) != 0 && i < rules_.getNumberOfRuleSetNames(); ++i) {
      icu::UnicodeString spelt;
      icu::FieldPosition position;
      UErrorCode status = U_ZERO_ERROR;
      rules_.format(number, rules_.getRuleSetName(i), spelt, position, status);
      std::string word;
      spelt.findAndReplace(u"\u00AD", u"").toLower().toUTF8String(word);
      if (has_letter(word) && !is_ascii_digit(word[0])) entry->second.insert(word);
    }
    return entry->second;
  }

 private:
  UErrorCode status_ = U_ZERO_ERROR;
  icu::RuleBasedNumberFormat rules_;
  std::map<int, Words> words_;
};

// A word of four letters or more may begin a longer one, as in dreijährig, unless that is another number.
bool has_word(std::string_view text, const std::string& word, int number, Speller& speller) {
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (!is_in_word(character_at(word, 0))) return true;
    if (is_in_word(character_before(text, at))) continue;
    if (!is_in_word(character_at(text, at + word.size()))) return true;
    const auto begins_here = [&](const std::string& longer) { return text.substr(at).starts_with(longer); };
    if (count_characters(word) >= 4 && std::ranges::none_of(speller.words_for(number + 10), begins_here) &&
        std::ranges::none_of(speller.words_for(number * 10), begins_here))
      return true;
  }
  return false;
}

}  // namespace

bool has_number_word(std::string_view text, int number, std::string_view language) {
  static std::mutex mutex;
  static std::map<std::string, Speller> spellers;
  const std::lock_guard lock(mutex);
  // Each language takes a millisecond or so to load, so only those of the text's script are tried.
  const auto has_script = [&](char first, char last) {
    return std::ranges::any_of(text, [&](char byte) { return static_cast<uint8_t>(byte - first) <= last - first; });
  };
  std::string usual = has_script('a', 'z') ? "en de fr es it pt nl pl cs sv ro tr vi id " : "";
  if (has_script('\xCE', '\xDB')) usual += "ru uk el ar fa he ";
  if (has_script('\xE0', '\xE1') || has_script('\xE3', '\xED')) usual += "zh ja ko hi th";
  for (std::string_view codes = language.empty() ? usual : language; !codes.empty();) {
    const std::string code(take_until(codes, ' '));
    Speller& speller = spellers.try_emplace(code, code).first->second;
    for (const std::string& word : speller.words_for(number)) {
      if (has_word(text, word, number, speller)) return true;
    }
  }
  return false;
}

int scale_of_word(std::string_view text) {
  // A word that begins another comes after it. One with a full stop must be whole.
  constexpr std::array<std::pair<int, std::string_view>, 8> scales{{
      {12, "trillion tn. трлн триллион 兆 万亿 萬億 조"},
      {9, "milliard miliard miljard miliar milyar billion bilh billón billon bn. mrd mld млрд миллиард 十亿 tỷ अरब"},
      {8, "亿 億 억"},
      {7, "crore करोड़ 千万 千萬"},
      {6, "million milion milión millón millon miljoen miljon milh milyon mio. mln млн миллион 百万 百萬 triệu"},
      {5, "lakh लाख"},
      {4, "万 萬 만"},
      {3, "thousand tausend mille. mil. mila. тыс 千 nghìn हज़ार हजार"},
  }};
  if (text.starts_with('-')) text.remove_prefix(1);
  for (auto [power, words] : scales) {
    while (!words.empty() && !text.empty()) {
      std::string_view word = take_until(words, ' ');
      const bool is_whole = word.ends_with('.');
      word.remove_suffix(is_whole ? 1 : 0);
      if (text.starts_with(word) && !(is_whole && is_in_word(character_at(text, word.size())))) return power;
    }
  }
  return 0;
}

}  // namespace nmt::text
