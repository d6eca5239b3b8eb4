#include "formats/document/office/office_part.h"

#include "base/error.h"
#include "base/strings.h"
#include "text/charset.h"

namespace nmt::formats::office {
namespace {

std::string_view usual_prefix(std::string_view uri) {
  static const std::map<std::string_view, std::string_view> prefixes{
      {"http://schemas.openxmlformats.org/wordprocessingml/2006/main", "w:"},
      {"http://purl.oclc.org/ooxml/wordprocessingml/main", "w:"},
      {"http://schemas.microsoft.com/office/word/2010/wordml", "w14:"},
      {"http://schemas.openxmlformats.org/drawingml/2006/main", "a:"},
      {"http://purl.oclc.org/ooxml/drawingml/main", "a:"},
      {"http://schemas.openxmlformats.org/presentationml/2006/main", "p:"},
      {"http://purl.oclc.org/ooxml/presentationml/main", "p:"},
      {"http://schemas.openxmlformats.org/officeDocument/2006/math", "m:"},
      {"http://purl.oclc.org/ooxml/officeDocument/math", "m:"},
      {"http://schemas.openxmlformats.org/markup-compatibility/2006", "mc:"},
      {"http://purl.org/dc/elements/1.1/", "dc:"},
      {"urn:schemas-microsoft-com:vml", "v:"},
  };
  const auto found = prefixes.find(uri);
  return found != prefixes.end() ? found->second : "?:";
}

}  // namespace

Part::Part(std::string name, std::string bytes) : name_(std::move(name)), text_(std::move(bytes)) {
  encoding_ = text_.starts_with("\xFF\xFE") ? "UTF-16LE" : text_.starts_with("\xFE\xFF") ? "UTF-16BE" : "";
  if (!encoding_.empty()) text_ = text::Charset(encoding_).to_utf8(text_);
}

XmlNode Part::parse() {
  XmlNode root = parse_xml(text_, name_);
  Bindings bindings;
  rename(root, bindings);
  return root;
}

void Part::rename(XmlNode& element, Bindings& bindings) {
  std::vector<std::vector<std::string_view>*> declared;
  for (const auto& [name, uri] : element.attributes) {
    if (name != "xmlns" && !name.starts_with("xmlns:")) continue;
    declared.push_back(&bindings[name == "xmlns" ? "" : name.substr(6) + ":"]);
    if (declared.back()->emplace_back(usual_prefix(uri)) == "w:") word_namespace_ = uri;
  }
  const auto bound = bindings.find(element.prefix());
  element.name.replace(0, element.prefix().size(),
                       bound == bindings.end() || bound->second.empty() ? "?:" : bound->second.back());
  for (XmlNode& child : element.children) {
    if (!child.is_text()) rename(child, bindings);
  }
  for (std::vector<std::string_view>* const prefixes : declared) prefixes->pop_back();
}

std::string_view Part::prefix_of(const XmlNode& element) const {
  const std::string_view tag = start_tag(element), name = tag.substr(1, tag.find_first_of(" \t\r\n/>") - 1);
  return name.substr(0, name.find(':') + 1);
}

std::string Part::current(const text::Range& range) const {
  std::string xml;
  size_t done = range.begin;
  for (auto change = changes_.lower_bound(done); change != changes_.end() && change->first < range.end; ++change) {
    xml.append(original(done, change->first)).append(change->second.xml);
    done = change->second.end;
  }
  return xml.append(original(done, range.end));
}

void Part::replace(const text::Range& range, std::string xml) {
  changes_.erase(changes_.lower_bound(range.begin), changes_.lower_bound(range.end));
  changes_[range.begin] = {range.end, std::move(xml)};
}

std::string Part::bytes() const {
  std::string xml = current({0, text_.size()});
  return encoding_.empty() ? xml : text::Charset(encoding_).from_utf8(xml).value();
}

const XmlNode* find(const XmlNode* element, std::initializer_list<std::string_view> path) {
  for (const std::string_view name : path) {
    if (element == nullptr) break;
    const auto child = std::ranges::find(element->children, name, &XmlNode::name);
    element = child != element->children.end() ? &*child : nullptr;
  }
  return element;
}

std::string_view value_of(const XmlNode* element) {
  return element != nullptr ? element->attribute_of_any_prefix("val") : "";
}

bool is_on(const XmlNode* element) { return element != nullptr && !lists(" 0 false off ", value_of(element)); }

std::string escape_attribute(std::string_view text) {
  std::string escaped;
  for (const char byte : escape_xml(text))
    escaped += contains("\"'\t\n", byte) ? fmt::format("&#{};", int{byte}) : std::string(1, byte);
  return escaped;
}

}  // namespace nmt::formats::office
