#include "formats/document/catalogue/earlier_work.h"

#include <filesystem>

#include "text/language.h"
#include "text/unicode.h"

namespace nmt::formats {

bool languages_agree(std::string_view first, std::string_view second) {
  return text::matches_language(first, second) || text::matches_language(second, first);
}

// In place, it would cost the program its messages in that language.
bool replaces_language(const std::string& path, std::string_view its_language, const std::string& earlier,
                       const DocumentOptions& options) {
  std::error_code absent;
  if (its_language.empty() || std::filesystem::equivalent(path, options.output_path, absent)) return false;
  return options.target_language().empty() ? !earlier.empty()
                                           : !languages_agree(its_language, options.target_language());
}

bool is_for_same_language(const text::StoredText& earlier, std::string_view its_language, bool has_text,
                          std::string_view input_language, const DocumentOptions& options) {
  const std::string_view wanted = !options.language.empty()                            ? options.language
                                  : !input_language.empty() && input_language != "und" ? input_language
                                                                                       : options.usual_language;
  if (wanted.empty() || its_language.empty() || its_language == "und" || languages_agree(its_language, wanted))
    return true;
  if (has_text) {
    fail_usage("{} holds translations into {}, which those into {} would replace; write to another file",
               earlier.name(), text::quote(its_language), wanted);
  }
  return false;
}

}  // namespace nmt::formats
