#include "formats/document/openers.h"

namespace nmt::formats {

std::unique_ptr<Document> open_markdown_document(const std::string& path, const std::string& /*earlier*/,
                                                 const DocumentOptions& /*options*/) {
  fail("{} is in a format that cannot be translated", path);
}

}  // namespace nmt::formats
