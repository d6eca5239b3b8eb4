// Reads one language's sentences: the lines of a plain file, or the text within WMT's or IWSLT's markup.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "formats/corpus/place.h"
#include "formats/format.h"
#include "text/block_reader.h"
#include "text/charset.h"

namespace nmt::formats {

// Refuses a file that holds more than one language's sentences, such as pairs, and returns its markup.
// `cure` ends the message for a format that nmt-clean reads.
Markup check_one_language(text::BlockReader& reader, std::string_view cure);

struct Sentence {
  std::string text;  // may be invalid
  Place place;
};

class SentenceReader {
 public:
  // The reader must outlive the object.
  SentenceReader(text::BlockReader& reader, Markup markup);

  const std::string& name() const { return reader_.name(); }
  // False at the end.
  bool next(Sentence& sentence);

 private:
  bool next_line();
  bool next_segment(Sentence& sentence);
  bool next_of_talk(Sentence& sentence);

  text::BlockReader& reader_;
  Markup markup_;
  std::unique_ptr<text::Charset> charset_;
  text::TextBlock block_;
  std::string_view lines_, line_;  // the rest of the block, and of the line
  std::string converted_, document_;
  uint64_t number_ = 0;
};

}  // namespace nmt::formats
