#include "text/formats/column_names.h"

#include <string>

#include "text/records.h"
#include "text/unicode.h"

namespace nmt::text {
namespace {

constexpr std::string_view source_words = " source src original input ";
constexpr std::string_view target_words = " target tgt trg translation translated output reference ";
constexpr std::string_view filler_words = " text sentence sentences segment string ";
// Each code, and then its other names.
constexpr std::string_view languages =
    " ar ara arabic, bg bul bulgarian, bn ben bengali, ca catalan, cs ces czech, da dan danish, de deu ger german "
    "deutsch, el ell greek, en eng english, es spa spanish espa\u00F1ol, et estonian, fa fas persian, fi finnish, fr "
    "fra "
    "french fran\u00E7ais, he heb hebrew, hi hin hindi, hr hrv croatian, hu hun hungarian, it ita italian, ja jpn "
    "japanese, ko kor korean, lt lithuanian, lv lav latvian, nb norwegian, nl nld dutch, pl pol polish, pt por "
    "portuguese, ro ron romanian, ru rus russian, sk slk slovak, sl slv slovenian, sr srp serbian, sv swe swedish, sw "
    "swa "
    "swahili, ta tam tamil, th tha thai, tr tur turkish, uk ukr ukrainian, ur urd urdu, vi vie vietnamese, zh zho cmn "
    "chinese,";

std::string plain(std::string_view name) { return to_lower(trim(repair_utf8(name))); }

bool lists(std::string_view list, std::string_view word) {
  return list.find(" " + std::string(word) + " ") != std::string_view::npos;
}

// The code of a language's name, or "".
std::string_view language_code(std::string_view word) {
  size_t at = languages.find(" " + std::string(word) + " ");
  if (at == std::string_view::npos) at = languages.find(" " + std::string(word) + ",");
  return at == std::string_view::npos ? "" : languages.substr(languages.rfind(',', at) + 2, 2);
}

// The one word of a name that says something: "english" in "English text", "en" in "text_en" or "en-US". Or "".
std::string key_word(std::string_view name) {
  if (name.size() > 40) return "";
  const std::string lower = plain(name);
  std::string key;
  for (size_t start = 0, end = 0; start < lower.size(); start = end + 1) {
    end = std::min(lower.find_first_of(" _-()", start), lower.size());
    const std::string word = lower.substr(start, end - start);
    if (word.empty() || lists(filler_words, word)) continue;
    const bool is_variety =
        !key.empty() && word.size() <= 4 && lower[start - 1] != ' ' && word != "id" && word != "lang";
    if (!key.empty() && !is_variety) return "";
    if (key.empty()) key = word;
  }
  return key.find(',') == std::string::npos ? key : "";
}

}  // namespace

ColumnRole role_of_column(std::string_view name) {
  const std::string word = key_word(name);
  if (word.empty()) return ColumnRole::unknown;
  if (lists(source_words, word)) return ColumnRole::source;
  if (lists(target_words, word)) return ColumnRole::target;
  return language_code(word).empty() ? ColumnRole::unknown : ColumnRole::language;
}

bool is_same_column_name(std::string_view name, std::string_view wanted) { return plain(name) == plain(wanted); }

bool names_language(std::string_view name, std::string_view code) {
  const std::string word = key_word(name);
  return matches_language(plain(name), code) || (!word.empty() && language_code(word) == plain(code));
}

}  // namespace nmt::text
