// Where the parts of each entry stand in the text of a PO file, which libgettextpo does not tell.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/stored_text.h"
#include "text/words.h"

namespace nmt::formats {

// Begins each comment that is our note to the reviewer, after "# ".
constexpr std::string_view po_note_start = "nmt-translate: ";

struct PoPlace {
  uint64_t line = 0;
  std::optional<size_t> flags;              // just after the last "#,"
  size_t after_flags = 0;                   // where a line of flags belongs: before "#|", msgctxt or msgid
  size_t msgstr_begin = 0, msgstr_end = 0;  // from the first keyword to the last quote, over all plural forms
  bool is_header = true;
  size_t after_comments = 0;       // of the translators: before "#.", "#:" and all the above
  std::vector<text::Range> notes;  // ours, each with its line's end

  std::string_view msgstr(std::string_view text) const { return text.substr(msgstr_begin, msgstr_end - msgstr_begin); }
};

// Of the entries that are not obsolete, in order. It does not check the syntax. `name` is for errors.
std::vector<PoPlace> find_po_places(std::string_view text, const std::string& name);

// The name after "charset=" in the header, as an edit that changes nothing.
std::optional<text::Edit> find_po_charset(std::string_view text, const std::vector<PoPlace>& places);
// The text with that name replaced.
std::string with_charset(std::string text, const std::string& charset, const std::string& name);
// A template has no charset yet, and ASCII has no room for a translation.
bool is_real_charset(const std::string& name);

}  // namespace nmt::formats
