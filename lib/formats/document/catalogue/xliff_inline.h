// The content of XLIFF's sources and targets.
#pragma once

#include <set>
#include <unordered_set>

#include "formats/document/marked_text.h"
#include "formats/xml/xliff_terms.h"
#include "text/stored_text.h"

namespace nmt::formats {

// What must not be translated in a unit's sources. A pair of sm and em may span several segments.
class Protection {
 public:
  Protection(const XmlNode& unit, bool is_translatable);

  bool covers(const XmlNode& node) const { return covered_.contains(&node); }
  // Whether any mark says translate="yes".
  bool has_exceptions() const { return has_exceptions_; }

 private:
  void visit(const XmlNode& element, bool is_in_source);

  std::map<size_t, bool> open_;  // what each mark says, by its place in the file; the last one counts
  std::map<std::string_view, size_t> places_;
  std::unordered_set<const XmlNode*> covered_;
  bool has_exceptions_ = false;
};

// Inline elements, by name and id.
using CodeIds = std::set<std::pair<std::string_view, std::string_view>>;
// Those that a target has outside its marked sentences, but its seg-source, which may be null, does not.
CodeIds moved_out_of_sentences(const XmlNode* source, const XmlNode* target);

// An element's content as a segment, in which each inline element is a native code, spelt as the document has it.
// It points into the tree and the document.
class InlineText {
 public:
  InlineText(const XmlNode& element, std::string_view document, const Protection& protection);

  const markup::Segment& segment() const { return text_.segment(); }
  // Whether something of it is protected, and no text is not.
  bool is_protected() const { return has_protected_ && !has_text_; }

  // Why a translation of segment() breaks the limits that XLIFF 2 sets on codes; or empty.
  std::string fault_of(const markup::Segment& translation) const;
  // A translation as XML. It may have a code several times, as the branches of a plural do.
  std::string xml_of(const markup::Segment& translation, const CodeIds& left_out, bool needs_unique_ids) const;

 private:
  struct NativeCode {
    text::Range range;               // in the document
    std::span<const XmlNode> nodes;  // that it is, or is a tag of
  };

  void add_content(const XmlNode& element, const Protection& protection);
  void add_code(const NativeCode& code, markup::Role role);
  std::string copy_of(const NativeCode& code, size_t number) const;

  std::string_view document_;
  MarkedText text_;
  std::vector<NativeCode> codes_;
  bool has_protected_ = false, has_text_ = false;
};

// The comments and processing instructions in well-formed XML.
std::vector<text::Range> find_xml_asides(std::string_view xml);

// As escape_xml(), for a value in double quotes.
std::string escape_xml_attribute(std::string_view value);

// What is inserted at a place goes before what is replaced there.
std::vector<text::Edit> in_order(std::vector<text::Edit> edits);

// With references for the characters that the file's encoding lacks.
std::string storable(std::string_view xml, const text::StoredText& file);

// Where the white space begins that puts an element on a line of its own, or else where the element does.
size_t with_indent(const XmlNode& element, std::string_view document);

}  // namespace nmt::formats
