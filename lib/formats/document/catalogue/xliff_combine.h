// Joins the two versions of an XLIFF element: the template's, and that of an earlier output.
#pragma once

#include "formats/xml/xml_tree.h"
#include "text/stored_text.h"
#include "text/words.h"

namespace nmt::formats {

// An element, with the text that it was parsed from.
struct XliffPart {
  const XmlNode* node;
  std::string_view document;

  std::string_view xml() const { return text::Range{node->begin, node->end}.in(document); }
};

// Collects the edits of one version that give it what the other has to say.
class XliffCombiner {
 public:
  // `base` is the text that is edited.
  XliffCombiner(std::string_view base, bool base_is_template, bool is_version_2)
      : base_(base), base_is_template_(base_is_template), is_version_2_(is_version_2) {}

  // Of the root, a file or a group: its notes, its header, and what tools keep there.
  void combine_holder(const XmlNode& base, const XliffPart& other);
  // The template's unit gets the notes of the earlier one. The earlier unit keeps its translation, its state and what
  // people added, and follows the template in all else.
  void combine_unit(const XmlNode& base, const XliffPart& other);

  std::vector<text::Edit> edits;
  std::vector<std::string_view> copied;  // parts of the other version's text

 private:
  void combine_children(const XmlNode& base, const XliffPart& other, bool takes_any);
  void follow_attributes(const XmlNode& base, const XmlNode& other);
  void follow_sources(const XmlNode& base, const XliffPart& other);
  void add_children(const XmlNode& base, const std::vector<XliffPart>& added);
  int rank_of(const XmlNode& child, const XmlNode& parent) const;

  std::string_view base_;
  bool base_is_template_, is_version_2_;
};

inline bool is_xliff_unit(const XmlNode& node) {
  return node.local_name() == "trans-unit" || node.local_name() == "unit";
}
bool holds_xliff_units(const XmlNode& node);

// The `source` elements of a unit, in their order.
std::vector<const XmlNode*> sources_in(const XmlNode& unit);

}  // namespace nmt::formats
