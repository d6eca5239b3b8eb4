// The text of a subtitle, with its tags beside it, and where it is best cut into cues and lines.
#pragma once

#include <span>

#include "markup/segment.h"

namespace nmt::formats {

struct CueTag {
  size_t at;  // in the text without tags
  std::string spelling;
  markup::Role role = markup::Role::edge;  // or open, or close
  std::string closer;                      // of one that opens
};

struct CueText {
  std::string plain;
  std::vector<CueTag> tags;  // from left to right

  // One line of a file. WebVTT has entities, and SRT has overrides such as {\an8}. No tag is paired yet.
  static CueText read(std::string_view line, bool is_vtt);
  // With `line_break` at each of some rising places, where it replaces any spaces.
  std::string written(bool is_vtt, std::span<const size_t> cuts = {}, std::string_view line_break = "") const;

  // With a space between the two, if their script has one.
  void append(const CueText& other);
  // One more part than there are cuts, without the spaces at those. A pair of tags that is cut is in both parts.
  std::vector<CueText> cut_at(std::span<const size_t> cuts) const;
};

// In columns, of which a Chinese character takes two.
size_t cue_width(std::string_view text);

// Places that share a text out in these proportions, as nearly as good breaks allow. Fewer if it has too few words.
std::vector<size_t> find_cuts(std::string_view text, std::span<const size_t> shares);

}  // namespace nmt::formats
