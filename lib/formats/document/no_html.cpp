// HTML and Markdown in a build with HTML=0.
#include "formats/document/openers.h"

namespace nmt::formats {

std::unique_ptr<Document> open_html_document(const std::string& path, const std::string& /*earlier*/,
                                             const DocumentOptions& /*options*/) {
  fail(
      "{} cannot be translated, as this build has no HTML and Markdown; install Gumbo, md4c and libyaml, and build "
      "without HTML=0",
      path);
}

std::unique_ptr<Document> open_markdown_document(const std::string& path, const std::string& earlier,
                                                 const DocumentOptions& options) {
  return open_html_document(path, earlier, options);
}

}  // namespace nmt::formats
