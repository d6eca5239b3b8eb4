#include "text/sentence.h"

#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::text {
namespace {

constexpr signed char as_byte(int value) { return static_cast<signed char>(value); }
Bytes16 is(Bytes16 bytes, int value) { return bytes == as_byte(value); }

// Removes what follows the ESC of a terminal's colour code, such as "[1;32m", if that is how the text begins.
bool take_colour_code(std::string_view& text) {
  const size_t end = text.find_first_not_of("0123456789;", 1);
  if (!text.starts_with('[') || end == std::string_view::npos || text[end] != 'm') return false;
  text.remove_prefix(end + 1);
  return true;
}

// A bit for each of the 16 bytes from `at` that lies within the text.
uint32_t lanes_within(std::string_view text, size_t at) {
  return text.size() - at >= 16 ? 0xFFFF : (1U << (text.size() - at)) - 1;
}

bool is_unspaced(char32_t code) {
  const Script script = code < 0xE00 ? Script::common : script_of(code);
  return script == Script::ideographic || script == Script::unspaced;
}

// Most text needs no change. This finds every byte that may begin something that does, and a few more.
bool may_need_tidying(std::string_view padded) {
  for (size_t at = 0; at < padded.size(); at += 16) {
    const Bytes16 bytes = load16(&padded[at]), next = load16(&padded[at] + 1), third = load16(&padded[at] + 2);
    const Bytes16 found = ((bytes >= 0) & (bytes < ' ')) | is(bytes, 0x7F) | (is(bytes, ' ') & is(next, ' ')) |
                          (is(bytes, 0xC2) & (next < as_byte(0xA0))) |
                          (is(bytes, 0xE2) & (is(third, 0xA8) | is(third, 0xA9))) | (is(bytes, 0xEF) & is(next, 0xBB)) |
                          is(bytes, 0xCC) | is(bytes, 0xCD) |
                          (is(bytes, 0xE1) & (is(next, 0x85) | is(next, 0x86) | is(next, 0x87))) |
                          (is(bytes, 0xE3) & is(next, 0x82) & (is(third, 0x99) | is(third, 0x9A)));
    if ((lane_bits(found) & lanes_within(padded, at)) != 0) return true;
  }
  return false;
}

// A quicker test for the commonest text: valid characters of one or two bytes, with nothing to tidy.
bool is_simple(std::string_view padded) {
  if (padded.empty() || (padded.front() & 0xC0) == 0x80 || (padded.back() & 0xC0) == 0xC0) return false;
  for (size_t at = 0; at < padded.size(); at += 16) {
    const Bytes16 bytes = load16(&padded[at]), next = load16(&padded[at] + 1);
    const Bytes16 leads = (bytes >= as_byte(0xC3)) & (bytes <= as_byte(0xDF)) & ~is(bytes & as_byte(0xFE), 0xCC);
    const Bytes16 others = (bytes >= as_byte(0xC0)) & (bytes < ' ') & ~leads;
    const Bytes16 found =
        others | (leads ^ (next < as_byte(0xC0))) | is(bytes, 0x7F) | (is(bytes, ' ') & is(next, ' '));
    if ((lane_bits(found) & lanes_within(padded, at)) != 0) return false;
  }
  return true;
}

// Not every x86 processor has an instruction for it, so std::popcount is a call.
size_t count_lanes(uint32_t bits) {
  static constexpr auto counts = [] {
    std::array<uint8_t, 256> table{};
    for (unsigned byte = 0; byte < 256; ++byte) table[byte] = static_cast<uint8_t>(std::popcount(byte));
    return table;
  }();
  return counts[bits & 0xFF] + counts[bits >> 8];
}

size_t count_words_of_any_script(std::string_view text) {
  size_t tenths = 0;
  bool in_word = false, after_unspaced = false;
  while (!text.empty()) {
    const char32_t code = take_character(text);
    const Script script = script_of(code);
    if (is_space(code)) {
      in_word = after_unspaced = false;
    } else if (script == Script::ideographic || script == Script::unspaced) {
      tenths += script == Script::ideographic ? 5 : 2;
      in_word = false;
      after_unspaced = true;
    } else if (!in_word && (!after_unspaced || script == Script::spaced)) {
      tenths += 10;
      in_word = true;
    }
  }
  return (tenths + 9) / 10;
}

}  // namespace

bool append_tidied(std::string_view padded, Buffer& out) {
  const bool simple = is_simple(padded), valid = simple || is_valid_utf8(padded);
  if (simple || (valid && !may_need_tidying(padded))) {
    out.append(trim(padded));
    return true;
  }
  const std::string repaired = valid ? "" : repair_utf8(padded);
  std::string tidied;
  for (std::string_view text = valid ? padded : repaired; !text.empty();) {
    const char* const start = text.data();
    const char32_t code = take_character(text);
    if (code == 0x1B && take_colour_code(text)) continue;
    if (code == ' ' || is_control(code)) {
      if (!tidied.ends_with(' ')) tidied += ' ';
    } else if (code != 0xFEFF) {
      tidied.append(start, text.data());
    }
  }
  out.append(compose_accents(trim(tidied)));
  return valid;
}

size_t count_words(std::string_view padded) {
  size_t words = padded.empty() ? 0 : 1;
  for (size_t at = 0; at < padded.size(); at += 16) {
    const Bytes16 bytes = load16(&padded[at]);
    const uint32_t within = lanes_within(padded, at);
    const Bytes16 next = load16(&padded[at] + 1), third = load16(&padded[at] + 2);
    // The no-break space, and all from U+0800 on but for the dashes and quotes from U+2010 to U+2027.
    const Bytes16 punctuation = is(bytes, 0xE2) & is(next, 0x80) & (third >= as_byte(0x90)) & (third <= as_byte(0xA7));
    const Bytes16 special = (bytes & (bytes >= as_byte(0xE0)) & ~punctuation) | (is(bytes, 0xC2) & is(next, 0xA0));
    if ((lane_bits(special) & within) != 0) return count_words_of_any_script(padded);
    words += count_lanes(lane_bits(bytes == ' ') & within);
  }
  return words;
}

bool has_long_word(std::string_view text, size_t limit) {
  if (text.size() <= limit) return false;
  for (size_t run = 0; !text.empty();) {
    const char32_t code = take_character(text);
    run = is_space(code) || is_unspaced(code) ? 0 : run + 1;
    if (run > limit) return true;
  }
  return false;
}

}  // namespace nmt::text
