// A text without what may vary between two uses of one translation: its placeholders, tags, numbers and spacing.
#pragma once

#include "markup/segment.h"

namespace nmt::memory {

struct Slot {
  enum class Kind : uint8_t { value, number, tag };

  text::Range range;
  Kind kind;
  size_t at;                                 // in the key
  const markup::InlineCode* code = nullptr;  // of all but a number, which is one run of digits
};

struct Pattern {
  static constexpr char value_sign = '\x01', number_sign = '\x02';

  // The segment must outlive it.
  explicit Pattern(const markup::Segment& whole);

  std::string_view spelling(const Slot& slot) const { return slot.range.in(segment.text); }

  const markup::Segment& segment;
  std::string key;  // with single spaces, a sign for each value and number, and nothing for a tag
  std::vector<Slot> slots;
};

// Wherever they stand, in words and codes too.
std::vector<std::string_view> digit_runs(std::string_view text);
bool has_digits(std::string_view text, std::string_view run);

}  // namespace nmt::memory
