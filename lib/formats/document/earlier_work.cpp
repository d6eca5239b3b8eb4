#include "formats/document/earlier_work.h"

#include "text/language.h"
#include "text/unicode.h"

namespace nmt::formats {

bool is_for_same_language(const text::StoredText& earlier, std::string_view its_language, bool has_own_work,
                          std::string_view input_language, const DocumentOptions& options) {
  const std::string_view wanted = !options.language.empty() ? options.language
                                  : !input_language.empty() ? input_language
                                                            : options.usual_language;
  if (wanted.empty() || its_language.empty() || its_language == "und" || text::matches_language(its_language, wanted) ||
      text::matches_language(wanted, its_language))
    return true;
  if (has_own_work) {
    fail_usage("{} holds reviewed translations into {}, which those into {} would replace; write to another file",
               earlier.name(), text::quote(its_language), wanted);
  }
  return false;
}

}  // namespace nmt::formats
