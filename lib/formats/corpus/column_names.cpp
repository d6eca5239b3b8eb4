#include "formats/corpus/column_names.h"

#include <string>

#include "base/strings.h"
#include "text/language.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

constexpr std::string_view source_words = " source src original input text term sentence sourcestring sourcetext ";
constexpr std::string_view target_words =
    " target tgt trg translation translated output reference targetstring targettext ";
constexpr std::string_view filler_words = " text sentence sentences segment string term terms ";
// Hugging Face's data sets keep the languages of a row in an object of this name.
constexpr std::string_view language_prefix = "translation.";
// Each code, and then its other names.
constexpr std::string_view languages =
    " ar ara arabic, bg bul bulgarian, bn ben bengali, ca catalan, cs ces czech čeština, da dan danish dansk,"
    " de deu ger german deutsch allemand alemán tedesco, el ell greek,"
    " en eng english englisch anglais inglés inglese inglês engels angielski английский 英语 英文 英語,"
    " es spa spanish español spanisch espagnol spagnolo, et estonian, fa fas persian, fi finnish suomi,"
    " fr fra french français französisch francés francese, he heb hebrew, hi hin hindi, hr hrv croatian,"
    " hu hun hungarian magyar, it ita italian italiano italienisch italien, ja jpn japanese 日本語,"
    " ko kor korean 한국어, lt lithuanian, lv lav latvian, nb norwegian norsk, nl nld dutch nederlands,"
    " pl pol polish polski, pt por portuguese português, ro ron romanian română, ru rus russian русский,"
    " sk slk slovak, sl slv slovenian, sr srp serbian, sv swe swedish svenska, sw swa swahili, ta tam tamil,"
    " th tha thai, tr tur turkish türkçe, uk ukr ukrainian українська, ur urd urdu, vi vie vietnamese,"
    " zh zho cmn chinese 中文,";

std::string plain(std::string_view name) {
  const std::string lower = text::to_lower(text::trim(text::repair_utf8(name)));
  return lower.substr(lower.starts_with(language_prefix) ? language_prefix.size() : 0);
}

// The code of a language's name, or "".
std::string_view language_code(std::string_view word) {
  size_t at = languages.find(" " + std::string(word) + " ");
  if (at == std::string_view::npos) at = languages.find(" " + std::string(word) + ",");
  return at == std::string_view::npos ? "" : languages.substr(languages.rfind(',', at) + 2, 2);
}

// The one word of a name that says most: "english" in "English text", "en" in "text_en" or "en-US". Or "".
std::string key_word(std::string_view name) {
  const std::string lower = name.size() > 40 || name.ends_with('.') ? "" : plain(name);
  std::string key, filler;
  for (size_t start = 0, end = 0; start < lower.size(); start = end + 1) {
    end = std::min(lower.find_first_of(" _-().12", start), lower.size());
    const std::string word = lower.substr(start, end - start);
    if (lists(filler_words, word)) filler = word;
    if (word.empty() || word == filler) continue;
    const bool is_variety = word.size() <= 4 && start > 0 && lower[start - 1] != ' ' && word != "id" && word != "lang";
    if (!key.empty() && !is_variety) return "";
    if (key.empty()) key = word;
  }
  return key.empty() ? filler : !contains(key, ',') ? key : "";
}

}  // namespace

ColumnRole role_of_column(std::string_view name) {
  const std::string word = key_word(name);
  if (lists(source_words, word)) return ColumnRole::source;
  if (lists(target_words, word)) return ColumnRole::target;
  return !language_code(word).empty() || name.starts_with(language_prefix) ? ColumnRole::language : ColumnRole::unknown;
}

std::string_view language_of_column(std::string_view name) { return language_code(key_word(name)); }

bool is_same_column_name(std::string_view name, std::string_view wanted) { return plain(name) == plain(wanted); }

bool names_language(std::string_view name, std::string_view code) {
  return text::matches_language(plain(name), code) || language_of_column(name) == plain(code);
}

}  // namespace nmt::formats
