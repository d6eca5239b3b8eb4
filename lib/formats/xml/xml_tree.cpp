#include "formats/xml/xml_tree.h"

#include <climits>

#include "base/error.h"
#include "base/strings.h"
#include "formats/xml/xml_parser.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

constexpr std::string_view xml_spaces = " \t\r\n";

// Where the value of an attribute begins and ends in a tag; both are npos if the tag lacks it.
std::pair<size_t, size_t> find_value(std::string_view tag, std::string_view name) {
  constexpr size_t none = std::string_view::npos;
  for (size_t at = tag.find_first_of(xml_spaces); at < tag.size();) {
    const size_t open = tag.find_first_of("\"'", at), close = open == none ? none : tag.find(tag[open], open + 1);
    if (close == none) break;
    const size_t key = tag.find_first_not_of(xml_spaces, at);
    if (tag.substr(key, tag.find_first_of("= \t\r\n", key) - key) == name) return {open + 1, close};
    at = close + 1;
  }
  return {none, none};
}

void find_segments(const XmlNode& element, std::vector<const XmlNode*>& found) {
  for (const XmlNode& node : element.children) {
    if (node.local_name() == "mrk" && node.attribute("mtype") == "seg") {
      found.push_back(&node);
    } else {
      find_segments(node, found);
    }
  }
}

}  // namespace

std::string_view XmlNode::attribute(std::string_view wanted) const {
  for (const auto& [key, value] : attributes) {
    if (key == wanted) return value;
  }
  return "";
}

std::string_view XmlNode::attribute_of_any_prefix(std::string_view wanted) const {
  for (const auto& [key, value] : attributes) {
    if (std::string_view(key).substr(key.find(':') + 1) == wanted) return value;
  }
  return "";
}

void XmlNode::append_text(std::string& to) const {
  to += text;
  for (const XmlNode& node : children) node.append_text(to);
}

const XmlNode* XmlNode::child(std::string_view wanted) const {
  for (const XmlNode& node : children) {
    if (node.local_name() == wanted && node.prefix() == prefix()) return &node;
  }
  return nullptr;
}

std::vector<const XmlNode*> segments_of(const XmlNode* element) {
  std::vector<const XmlNode*> found;
  if (element != nullptr) find_segments(*element, found);
  return found;
}

std::string declared_xml_encoding(std::string_view document) {
  document = strip_front(document, xml_spaces);
  if (!document.starts_with("<?xml")) return "";
  const auto [begin, end] = find_value(document.substr(0, document.find('>')), "encoding");
  return begin == std::string_view::npos ? "" : std::string(document.substr(begin, end - begin));
}

XmlNode parse_xml(std::string_view document, const std::string& name) {
  XmlNode root;
  const auto keep = [&](std::span<XmlNode> path) { root = std::move(path.back()); };
  XmlParser(name, {[](std::span<const XmlNode>) { return true; }, keep}, INT_MAX).parse(document, true);
  return root;
}

std::string with_attribute(std::string tag, std::string_view name, std::string_view value) {
  const auto [begin, end] = find_value(tag, name);
  if (begin != std::string_view::npos) return tag.replace(begin, end - begin, value);
  return tag.insert(tag.find_last_not_of("/> \t\r\n") + 1, fmt::format(" {}=\"{}\"", name, value));
}

std::string escape_xml(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    switch (const char32_t code = text::take_character(text)) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '\r': escaped += "&#13;"; break;
      default:
        if (code == '\t' || code == '\n' || (code >= ' ' && code != 0xFFFE && code != 0xFFFF))
          text::append_character(code, escaped);
    }
  }
  return escaped;
}

}  // namespace nmt::formats
