// A paragraph of Word or of a drawing as one segment, and how a translation of that becomes runs again.
#pragma once

#include <span>

#include "formats/document/marked_text.h"
#include "formats/document/office/office_part.h"

namespace nmt::formats::office {

// XML that is copied. If it is a part of a run, that run's start with its properties, and its end, go round it.
struct Piece {
  text::Range xml, run_start, run_end;
};

// What a paragraph holds, from left to right. Each open has its close.
struct Item {
  enum Kind : uint8_t { words, object, open, close };

  Kind kind;
  std::string text;                          // the words, or the name of anything else
  markup::Role role = markup::Role::marker;  // of an object
  size_t format = 0;                         // of words; of an open, the main one of those within
  text::Range pieces;                        // indices, of all but words
};

// What is written round the text of a run.
struct RunFormat {
  std::string start, end;
  std::string prefix;  // of the run's elements
};

// Word has elements for these two characters.
constexpr std::string_view firm_hyphen = "\u2011", soft_hyphen = "\u00AD";

struct Layout {
  text::Range range;
  std::string start, end;  // what stands before and after its items
  std::vector<Piece> pieces;
  std::vector<RunFormat> formats;
  size_t main_format = 0;
  bool has_hyphen_elements = false;
};

class Paragraph {
 public:
  Paragraph(std::span<const Item> items, Layout layout);

  const markup::Segment& segment() const { return text_.segment(); }
  // Once what is nested in the paragraph has been written. False if that takes more bytes than there is room for.
  bool write(const markup::Segment& translation, Part& part, size_t& room) const;

 private:
  struct Code {
    Item::Kind kind;
    size_t format;
    text::Range pieces;
  };

  void add_code(const Item& item);
  std::string run_of(std::string_view words, const RunFormat& format) const;

  Layout layout_;
  MarkedText text_;
  std::vector<Code> codes_;
};

}  // namespace nmt::formats::office
