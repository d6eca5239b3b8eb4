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

  // What an earlier note of a segment is now.
  enum class Earlier : uint8_t { replaced, outdated, valid };

  // The next segment, or the trans-unit.
  size_t add_segment(Earlier note) {
    earlier_.push_back(note);
    return earlier_.size();
  }
  void add_note(size_t segment, std::string_view note);
  // After the edits that make the targets. Outdated notes go only if `tidies`, so that a run with nothing to fill
  // leaves a reviewed file as it is.
  void append_edits(const text::StoredText& file, bool tidies, std::vector<text::Edit>& edits) const;

 private:
  bool is_stale(const XmlNode& note, bool tidies) const;

  const XmlNode* unit_;
  std::vector<Earlier> earlier_;
  std::map<size_t, std::string> added_;
};

}  // namespace nmt::formats
