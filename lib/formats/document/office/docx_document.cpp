// A Word document: its body, and the headers, notes and comments that the body leads to.
#include "formats/document/office/office_document.h"
#include "formats/document/openers.h"

namespace nmt::formats {
namespace {

class WordDocument : public office::OfficeDocument {
 public:
  WordDocument(const std::string& path, const DocumentOptions& options) : OfficeDocument(path, ".docx", options) {
    static const std::map<std::string, std::string> places{
        {"header", "a header"},     {"footer", "a footer"},    {"footnotes", "a footnote"},
        {"endnotes", "an endnote"}, {"comments", "a comment"}, {"glossaryDocument", "a building block"},
    };
    add_body();
    for (const office::Relationship& link : add_graphics_of(package_.main_path(), "the body")) {
      if (places.contains(link.kind)) add_part(link.path, places.at(link.kind));
      if (link.kind == "aFChunk")
        add_obstacle(link.path, "the body", "it is an inserted file; save the document in Word, which merges it");
    }
    // Word replaces the text of a control that shows the title with the title itself.
    for (const office::Relationship& link : package_.relationships_of("")) {
      if (shows_properties_ && link.kind == "core-properties" && package_.has(link.path))
        add_part(link.path, "the document's properties");
    }
  }

 private:
  void add_body() {
    const auto [part, root] = take_main_part("w:document");
    for (const office::Relationship& link : package_.relationships_of(package_.main_path())) {
      office::Part* const styles =
          link.kind == "styles" && package_.has(link.path) ? package_.take(link.path) : nullptr;
      if (styles != nullptr) hidden_styles_ = office::HiddenStyles(styles->parse());
    }
    add_text_of(root, part, "the body");
  }
};

}  // namespace

std::unique_ptr<Document> open_docx_document(const std::string& path, const std::string& /*earlier*/,
                                             const DocumentOptions& options) {
  return std::make_unique<WordDocument>(path, options);
}

}  // namespace nmt::formats
