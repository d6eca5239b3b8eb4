// Reads one language's sentences: the lines of a plain file, or the text within WMT's or IWSLT's markup.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "formats/corpus/place.h"
#include "formats/format.h"
#include "text/charset.h"
#include "text/line_reader.h"

namespace nmt::formats {

// Refuses a file that holds more than one language's sentences, such as pairs, and returns its format.
Format check_one_language(text::BlockReader& reader);

struct Sentence {
  std::string text;  // may be invalid
  Place place;
};

class SentenceReader {
 public:
  // The reader must outlive the object. `markup` is Format::text, Format::segments or Format::talks.
  SentenceReader(text::BlockReader& reader, Format markup);

  const std::string& name() const { return reader_.name(); }
  // False at the end.
  bool next(Sentence& sentence);

 private:
  bool next_line();
  bool next_segment(Sentence& sentence);
  bool next_of_talk(Sentence& sentence);

  text::BlockReader& reader_;
  Format markup_;
  std::unique_ptr<text::Charset> charset_;
  text::LineCursor lines_{reader_};
  std::string_view line_;  // what is left of it
  std::string converted_, document_;
};

}  // namespace nmt::formats
