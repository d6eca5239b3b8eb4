// A PowerPoint presentation: its slides in the order they are shown, with their notes, and then masters and layouts.
#include "base/strings.h"
#include "formats/document/office/office_document.h"
#include "formats/document/openers.h"

namespace nmt::formats {
namespace {

class Presentation : public office::OfficeDocument {
 public:
  Presentation(const std::string& path, const DocumentOptions& options) : OfficeDocument(path, ".pptx", options) {
    const XmlNode root = take_main_part("p:presentation").second;
    const std::vector<office::Relationship> links = package_.relationships_of(package_.main_path());
    std::map<std::string_view, size_t> numbers;  // of the slides, by the ids of their relationships
    if (const XmlNode* const list = root.child("sldIdLst")) {
      for (const XmlNode& slide : list->children) {
        for (const auto& [name, value] : slide.attributes) {
          if (name.ends_with(":id")) numbers.emplace(value, numbers.size() + 1);
        }
      }
    }
    std::map<size_t, std::string> slides;
    for (const office::Relationship& link : links) {
      if (numbers.contains(link.id)) slides[numbers.at(link.id)] = link.path;
    }
    for (const auto& [number, slide] : slides) add_slide(slide, fmt::format("slide {}", number));
    for (const office::Relationship& link : links) {
      if (lists(" slideMaster notesMaster handoutMaster ", link.kind) && package_.has(link.path)) add_master(link.path);
    }
  }

 private:
  void add_slide(const std::string& path, const std::string& place) {
    for (const office::Relationship& link : add_part(path, place)) {
      if (link.kind == "notesSlide") add_part(link.path, "the notes of " + place);
      if (link.kind == "comments") add_part(link.path, "a comment on " + place);
    }
  }

  void add_master(const std::string& path) {
    for (const office::Relationship& link : add_part(path, "a master")) {
      if (link.kind == "slideLayout") add_part(link.path, "a layout");
    }
  }
};

}  // namespace

std::unique_ptr<Document> open_pptx_document(const std::string& path, const std::string& /*earlier*/,
                                             const DocumentOptions& options) {
  return std::make_unique<Presentation>(path, options);
}

}  // namespace nmt::formats
