// Takes its own language from an XLIFF template, such as Xcode exports.
#include "base/strings.h"
#include "formats/document/catalogue/earlier_work.h"
#include "formats/document/catalogue/xliff_inline.h"
#include "text/language.h"

namespace nmt::formats {
namespace {

// With the states that they gave their units.
void remove_targets(const XmlNode& element, const std::string& document, std::vector<text::Edit>& edits) {
  for (const XmlNode& node : element.children) {
    const std::string_view name = node.local_name();
    if (name == "target") edits.push_back({with_indent(node, document), node.end, ""});
    if (!lists(" file body group trans-unit unit segment ", name)) continue;
    const bool is_approved = node.attribute("approved") == "yes";
    if (is_approved || !node.attribute("state").empty()) {
      const std::string tag = document.substr(node.begin, node.inside - node.begin);
      edits.push_back({node.begin, node.inside,
                       is_approved ? with_attribute(tag, "approved", "no") : with_attribute(tag, "state", "initial")});
    }
    remove_targets(node, document, edits);
  }
}

}  // namespace

void clear_xliff_template(text::StoredText& input, const std::string& earlier, const DocumentOptions& options) {
  const XmlNode root = parse_xml(input.text(), input.name());
  std::vector<text::Edit> edits;
  const auto clear = [&](const XmlNode& element, const char* source, const char* target) {
    const std::string_view own = element.attribute(target);
    if (!text::is_same_code(own, element.attribute(source)) || !replaces_language(input.name(), own, earlier, options))
      return;
    const std::string tag = input.text().substr(element.begin, element.inside - element.begin);
    edits.push_back({element.begin, element.inside, with_attribute(tag, target, "und")});
    remove_targets(element, input.text(), edits);
  };
  clear(root, "srcLang", "trgLang");
  if (edits.empty()) {
    for (const XmlNode& file : root.children) clear(file, "source-language", "target-language");
  }
  input.apply(std::move(edits));
}

}  // namespace nmt::formats
