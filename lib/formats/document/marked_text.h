// How a format's parser makes a segment of its text and its own codes, and takes a translation of that apart again.
#pragma once

#include "markup/segment.h"

namespace nmt::formats {

class MarkedText {
 public:
  // Valid UTF-8, with the format's escapes resolved.
  void add_text(std::string_view text) { segment_.text += text; }
  // The spelling, which is not empty, is only shown to people. Pairs must nest. Returns the code's number, from 0.
  size_t add_code(std::string_view spelling, markup::Role role);
  // After the last of those. Finds the placeholders, addresses and the like in the text.
  void scan(const markup::ScanRules& rules = {});

  const markup::Segment& segment() const { return segment_; }

  struct Part {
    std::string_view text;       // which the format must escape; or the spelling of a code
    std::optional<size_t> code;  // its number
  };
  // Of a translation that has this segment's codes. Each comes once, and no two texts are adjacent.
  // They point into the translation and this object.
  std::vector<Part> parts_of(const markup::Segment& translation) const;

 private:
  markup::Segment segment_;
  std::vector<text::Range> own_codes_;
};

}  // namespace nmt::formats
