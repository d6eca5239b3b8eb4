// The cues of SRT and WebVTT, as what each speaker says in them.
#pragma once

#include "formats/document/subtitles/cue_text.h"
#include "text/stored_text.h"

namespace nmt::formats {

// Some lines of one cue.
struct CueTurn {
  text::Range range;
  double start = 0, end = 0;  // of its cue, in seconds
  // Only the body is translated. Round it stand dashes, speakers' names, and tags that apply to all of it.
  std::string prefix, suffix;
  CueText body;
  std::string line_break = "\n";  // with the tags that each of its lines repeats
  size_t lines = 0, width = 0;    // and that of the widest
  size_t prefix_width = 0;
  std::string voice;        // its <v> tag
  bool is_new = false;      // a dash or a name says that it continues nothing
  bool is_closed = false;   // nothing continues it, as with a sound in brackets, or a line of a song
  bool shares_cue = false;  // with another turn
};

// Refuses a file that has no cues, or times that are not valid.
std::vector<CueTurn> read_turns(const text::StoredText& stored, bool is_vtt);

}  // namespace nmt::formats
