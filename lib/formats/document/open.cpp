#include "formats/document/open.h"

#include "base/error.h"
#include "formats/document/po_catalogue.h"
#include "formats/document/xliff_catalogue.h"
#include "formats/format.h"
#include "text/language.h"

namespace nmt::formats {

std::unique_ptr<Catalogue> open_if_catalogue(const std::string& path, const std::string& language,
                                             const std::string& output_path) {
  if (!language.empty() && !text::is_language_code(language))
    fail_usage("--language needs a code, such as de or pt_BR");
  const Format format = document_format_of(path);
  if (format == Format::text) {
    if (!language.empty()) fail_usage("--language is written into a PO or XLIFF file; name one, or leave it out");
    return nullptr;
  }
  const bool is_po = format == Format::po;
  const std::optional<Format> wanted = format_by_ending(output_path);
  if (wanted == (is_po ? Format::xliff : Format::po) || wanted == Format::mo) {
    fail_usage("the translation of {} is {} too; give -o a name that ends with {}", path, is_po ? "PO" : "XLIFF",
               is_po ? ".po, and compile that with msgfmt" : ".xlf");
  }
  return is_po ? open_po_catalogue(path, language) : open_xliff_catalogue(path, language);
}

}  // namespace nmt::formats
