// Apps and sites find a translation by the name of its file or folder, so that name promises a language.
#pragma once

#include <string>

namespace nmt::formats {

// The code of a language other than `target` that an output's name or its own folder plainly has, as fr.json,
// README.fr.md, intl_fr.arb and values-fr/strings.xml do; or empty. A name that is only taken over from the input may
// have the code of `source`.
std::string other_language_in_name(const std::string& output_path, const std::string& input_path, bool is_catalogue,
                                   std::string_view source, std::string_view target);

}  // namespace nmt::formats
