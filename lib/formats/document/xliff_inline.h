// The content of XLIFF's sources and targets.
#pragma once

#include "formats/document/marked_text.h"
#include "formats/xml/xml_tree.h"
#include "text/stored_text.h"

namespace nmt::formats {

// An element's content as a segment, in which each inline element is a native code, spelt as the document has it.
class InlineText {
 public:
  InlineText(const XmlNode& element, std::string_view document);

  const markup::Segment& segment() const { return text_.segment(); }
  // A translation of segment() as XML.
  std::string xml_of(const markup::Segment& translation) const;

 private:
  void add_content(const XmlNode& element, std::string_view document);

  MarkedText text_;
};

// Whether it has nothing but white space.
bool is_empty(const XmlNode& element);

// Of a target in XLIFF 1.2, or a segment in XLIFF 2: its start tag with the state of a draft, and whether it has that.
std::string marked_for_review(const std::string& tag, bool is_version_2);
bool is_marked_for_review(const XmlNode& element);

// With references for the characters that the file's encoding lacks.
std::string storable(std::string_view xml, const text::StoredText& file);

}  // namespace nmt::formats
