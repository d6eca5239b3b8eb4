// Tells which language a text is in. It is CLD2, or in a build with CLD2=0 one that knows no language.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace nmt::prepare::filter {

using LanguageCode = uint16_t;
constexpr LanguageCode unidentified = 26, language_codes = 1024;

bool has_identifier();

struct Guess {
  LanguageCode language = unidentified;
  int percent = 0;   // of the text that is in it
  size_t bytes = 0;  // of the text's words
  bool is_reliable = false;
};

// The best guess, which leans to `hint`.
Guess weigh_language(std::string_view valid, LanguageCode hint);
inline LanguageCode guess_language(std::string_view valid, LanguageCode hint) {
  return weigh_language(valid, hint).language;
}

// Between these and the codes of ISO 639, in two letters where there are such. An unidentified one has none.
LanguageCode language_of_code(std::string_view code);
std::string code_of(LanguageCode language);

}  // namespace nmt::prepare::filter
