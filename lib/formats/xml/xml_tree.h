// An XML document as a tree whose elements know where they stand in the text, so that it can be edited in place.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace nmt::formats {

// An element, or the text between two tags. Comments and processing instructions are left out.
struct XmlNode {
  std::string name;  // with its prefix; empty for text
  std::string text;  // with references and CDATA resolved
  std::vector<std::pair<std::string, std::string>> attributes;
  std::vector<XmlNode> children;
  // Of an element. Its start tag ends at `inside`, and its end tag, if it has one, begins at `outside`.
  size_t begin = 0, inside = 0, outside = 0, end = 0;
  uint64_t line = 0;

  bool is_text() const { return name.empty(); }
  std::string_view local_name() const { return std::string_view(name).substr(name.find(':') + 1); }
  // With its colon.
  std::string_view prefix() const { return std::string_view(name).substr(0, name.find(':') + 1); }
  // Empty if there is none.
  std::string_view attribute(std::string_view wanted) const;
  std::string_view attribute_of_any_prefix(std::string_view wanted) const;
  // All the text within, at any depth.
  void append_text(std::string& to) const;
  // The first with this local name and the element's own prefix, or null.
  const XmlNode* child(std::string_view wanted) const;
};

// The sentences that XLIFF 1.2 marks in a seg-source or a target, which may be null.
std::vector<const XmlNode*> segments_of(const XmlNode* element);

// The encoding in the document's declaration, or "".
std::string declared_xml_encoding(std::string_view document);

// The root of a UTF-8 document. Refuses what XmlParser does, and more than 2 million elements.
// `name` is for errors.
XmlNode parse_xml(std::string_view document, const std::string& name);

// A start tag with an attribute changed or added. The value must need no escaping.
std::string with_attribute(std::string tag, std::string_view name, std::string_view value);

// Valid UTF-8 as the content of an element. Characters that XML forbids are dropped.
std::string escape_xml(std::string_view text);

}  // namespace nmt::formats
