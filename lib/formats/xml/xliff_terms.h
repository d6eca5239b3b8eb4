// What XLIFF and the tools that write it say about a segment's state, and about the elements inside its text.
#pragma once

#include <map>

#include "formats/xml/xml_tree.h"

namespace nmt::formats {

enum class Stage : uint8_t {
  initial,     // the state of a new target, which some tools never change
  wanted,      // it is said to have no translation yet
  machine,     // a machine's, which nobody has touched
  draft,       // unconfirmed, or rejected
  translated,  // or nothing is said
  settled,     // somebody has decided that the target is right, even if it is empty
};

struct SegmentState {
  Stage stage = Stage::translated;
  bool is_locked = false;
  const XmlNode* definition = nullptr;  // the element in which Trados keeps it, if any

  // Whether the target is missing, empty, or a copy of the source that only holds the place of a translation.
  bool lacks_translation(const XmlNode& source, const XmlNode* target) const;
};

// Of a trans-unit, or a segment of XLIFF 2. The states of Trados and memoQ come before XLIFF's own.
class UnitStates {
 public:
  explicit UnitStates(const XmlNode& unit);
  // Of the sentence that this element marks, or else of the whole unit.
  SegmentState of(const XmlNode& source) const;

 private:
  SegmentState whole_;
  std::map<std::string_view, const XmlNode*, std::less<>> definitions_;
};

// Start tags with the state of a machine's draft: of a target in XLIFF 1.2 or a segment in XLIFF 2; of Trados's
// definition; and of a trans-unit of memoQ.
std::string marked_for_review(const std::string& tag, bool is_version_2);
std::string marked_for_trados(const std::string& tag);
std::string marked_for_memoq(const std::string& tag);
inline bool is_from_memoq(const XmlNode& unit) { return !unit.attribute("mq:status").empty(); }

// A sentence of a seg-source, or else the whole source.
struct SourceAndTarget {
  const XmlNode *source, *target;  // the target may be null
  bool is_marked;                  // whether the target is one sentence of a larger one
};
// None if the unit has no source. If the target has text but marks no sentences, it goes with the whole source.
std::vector<SourceAndTarget> sentences_of(const XmlNode& unit);

// Whether it has nothing but white space.
bool is_empty(const XmlNode& element);

// Of a code that is one end of a span: bpt and ept, sc and ec, Angular's START_LINK and CLOSE_LINK, and so on.
bool begins_span(const XmlNode& code);
bool ends_span(const XmlNode& code);
// What the two ends have in common.
std::string_view span_key(const XmlNode& code);

}  // namespace nmt::formats
