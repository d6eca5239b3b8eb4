// Our notes to the reviewer in one unit of an XLIFF file.
#pragma once

#include <map>

#include "formats/xml/xml_tree.h"
#include "text/stored_text.h"

namespace nmt::formats {

bool is_our_note(const XmlNode& note);
// Whether a unit has any note that is not ours.
bool has_other_notes(const XmlNode& unit);

// In XLIFF 1.2 the unit is a trans-unit. In XLIFF 2 it has segments, which are counted from 1.
class UnitNotes {
 public:
  explicit UnitNotes(const XmlNode& unit) : unit_(&unit) {}

  // The next segment, or the trans-unit. Its earlier note stays only if that still holds.
  size_t add_segment(bool keeps_note) {
    keeps_.push_back(keeps_note);
    return keeps_.size();
  }
  void add_note(size_t segment, std::string_view note);
  // After the edits that make the targets.
  void append_edits(const text::StoredText& file, std::vector<text::Edit>& edits) const;

 private:
  bool is_stale(const XmlNode& note) const;

  const XmlNode* unit_;
  std::vector<bool> keeps_;
  std::map<size_t, std::string> added_;
};

}  // namespace nmt::formats
