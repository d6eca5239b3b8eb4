#include "tokenizer/segmentation.h"

#include "text/scan.h"

namespace nmt::tokenizer {

void SegmentationSigns::add(std::string_view lines) {
  text::for_each_field(lines, [&](std::string_view field, char) {
    if (field.find_first_not_of(' ') == std::string_view::npos) return;
    // A second pass spells out U+2581 in bytes, or cuts the "@@" of the first pass in two.
    const bool spelt_mark = field.starts_with("\u2581 <0xE2> <0x96> <0x81>");
    bool starts = false, continued = false, cut_mark = false;
    std::string_view previous;
    int place = 0;
    text::for_each_token(field, [&](std::string_view token) {
      // A tag may stand before the first word, and some models put the mark after the word.
      starts = starts || (place++ < 2 && token.starts_with(word_start)) || (place > 1 && token.ends_with(word_start));
      continued = continued || is_continued(token);
      cut_mark = cut_mark || (previous.ends_with("@@@") && token == "@") || (is_continued(previous) && token == "@@");
      previous = token;
    });
    ++fields_;
    with_starts_ += starts;
    with_continuations_ += continued;
    twice_ += spelt_mark || cut_mark;
  });
}

Marking SegmentationSigns::marking() const {
  if (2 * with_starts_ > fields_) return Marking::word_starts;
  return 20 * with_continuations_ > fields_ ? Marking::continuations : Marking::none;
}

}  // namespace nmt::tokenizer
