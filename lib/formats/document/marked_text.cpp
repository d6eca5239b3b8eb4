#include "formats/document/marked_text.h"

#include <algorithm>

namespace nmt::formats {

size_t MarkedText::add_code(std::string_view spelling, markup::Role role) {
  segment_.add_code(spelling, role);
  own_codes_.push_back(segment_.codes.back().range);
  return own_codes_.size() - 1;
}

void MarkedText::scan(const markup::ScanRules& rules) { markup::find_codes(segment_, rules); }

// A code of the segment may be more than one of the format's: an escaped tag with a placeholder inside is one code.
std::vector<MarkedText::Part> MarkedText::parts_of(const markup::Segment& translation) const {
  std::vector<Part> parts;
  size_t done = 0;
  const auto add_text_up_to = [&](size_t end) {
    if (end > done) parts.push_back({text::Range{done, end}.in(translation.text)});
  };
  for (const markup::InlineCode& code : translation.codes) {
    const text::Range source = segment_.codes.at(code.id).range;
    for (auto own = std::ranges::lower_bound(own_codes_, source.begin, {}, &text::Range::begin);
         own != own_codes_.end() && own->end <= source.end; ++own) {
      const size_t begin = code.range.begin + own->begin - source.begin;
      add_text_up_to(begin);
      parts.push_back({own->in(segment_.text), own - own_codes_.begin()});
      done = begin + own->size();
    }
  }
  add_text_up_to(translation.text.size());
  return parts;
}

}  // namespace nmt::formats
