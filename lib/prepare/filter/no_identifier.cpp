// The language identifier of a build with CLD2=0.
#include "prepare/filter/identifier.h"

namespace nmt::prepare::filter {

bool has_identifier() { return false; }
Guess weigh_language(std::string_view /*valid*/, LanguageCode /*hint*/) { return {}; }
LanguageCode language_of_code(std::string_view /*code*/) { return unidentified; }
std::string code_of(LanguageCode /*language*/) { return ""; }

}  // namespace nmt::prepare::filter
