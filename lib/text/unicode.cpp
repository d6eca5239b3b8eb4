#include "text/unicode.h"

#include <utf8proc.h>

#include "text/scan.h"

namespace nmt::text {
namespace {

bool within(char32_t code, char32_t first, char32_t last) { return code >= first && code <= last; }

utf8proc_category_t category_of(char32_t code) { return utf8proc_category(static_cast<utf8proc_int32_t>(code)); }

// The length of the non-ASCII character at the front, or 0 if it is not valid (table 3-7 of the Unicode standard).
size_t checked_size(std::string_view text) {
  const auto byte = [&](size_t i) -> char32_t { return static_cast<unsigned char>(text[i]); };
  const char32_t first = byte(0);
  const size_t size = character_size(text[0]);
  if (!within(first, 0xC2, 0xF4) || size > text.size()) return 0;
  const char32_t low = first == 0xE0 ? 0xA0 : first == 0xF0 ? 0x90 : 0x80;
  const char32_t high = first == 0xED ? 0x9F : first == 0xF4 ? 0x8F : 0xBF;
  if (!within(byte(1), low, high)) return 0;
  for (size_t i = 2; i < size; ++i) {
    if (!within(byte(i), 0x80, 0xBF)) return 0;
  }
  return size;
}

bool may_compose(char32_t code) {
  return within(code, 0x300, 0x36F) || within(code, 0x1160, 0x11FF) || within(code, 0x3099, 0x309A);
}

bool is_cased(char32_t code) { return within(category_of(code), UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LT); }

bool is_case_ignorable(char32_t code) {
  const utf8proc_category_t category = category_of(code);
  return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_ME || category == UTF8PROC_CATEGORY_CF ||
         category == UTF8PROC_CATEGORY_LM || category == UTF8PROC_CATEGORY_SK ||
         std::u32string_view(U"'.:\u00B7\u0387\u2018\u2019").find(code) != std::u32string_view::npos;
}

bool cased_letter_follows(std::string_view text) {
  while (!text.empty()) {
    const char32_t code = take_character(text);
    if (!is_case_ignorable(code)) return is_cased(code);
  }
  return false;
}

}  // namespace

size_t valid_utf8_prefix(std::string_view text) {
  size_t at = 0;
  while (at < text.size()) {
    if (static_cast<unsigned char>(text[at]) >= 0x80) {
      const size_t size = checked_size({text.data() + at, text.size() - at});
      if (size == 0) break;
      at += size;
    } else if (at + 32 <= text.size()) {
      at += std::countr_zero(lane_bits(load16(&text[at])) | lane_bits(load16(&text[at + 16])) << 16);
    } else {
      ++at;
    }
  }
  return at;
}

std::string repair_utf8(std::string_view text) {
  std::string repaired;
  for (;;) {
    const size_t valid = valid_utf8_prefix(text);
    repaired += text.substr(0, valid);
    if (valid == text.size()) return repaired;
    repaired += "\uFFFD";
    text.remove_prefix(valid + 1);
  }
}

size_t count_characters(std::string_view text) {
  size_t count = 0;
  for (const char byte : text) count += (byte & 0xC0) != 0x80;
  return count;
}

size_t write_character(char32_t code, char* to) {
  return static_cast<size_t>(
      utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), reinterpret_cast<utf8proc_uint8_t*>(to)));
}

void append_character(char32_t code, std::string& to) {
  char bytes[4];
  to.append(bytes, write_character(code, bytes));
}

bool is_space(char32_t code) {
  if (code < 0x80) return code == ' ' || within(code, '\t', '\r');
  return code == 0x85 || code == 0xA0 || code == 0x1680 || within(code, 0x2000, 0x200A) || code == 0x2028 ||
         code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

bool is_blank(std::string_view text) { return is_valid_utf8(text) && trim(text).empty(); }

std::string_view trim(std::string_view text) {
  for (std::string_view rest = text; !rest.empty() && is_space(take_character(rest));) text = rest;
  while (!text.empty()) {
    size_t last = text.size() - 1;
    while ((text[last] & 0xC0) == 0x80) --last;
    std::string_view character = text.substr(last);
    if (!is_space(take_character(character))) break;
    text = text.substr(0, last);
  }
  return text;
}

Script script_of(char32_t code) {
  if (code < 0x80) return within(code | 0x20, 'a', 'z') ? Script::spaced : Script::common;
  if (within(code, 0x4E00, 0x9FFF)) return Script::ideographic;
  const utf8proc_category_t category = category_of(code);
  const bool letter = within(category, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO);
  const bool mark = within(category, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME);
  if ((letter || mark) && (within(code, 0xE00, 0x109F) || within(code, 0x1780, 0x17FF))) return Script::unspaced;
  if (mark || code == 0x200C || code == 0x200D) return Script::inherited;
  if (!letter) return Script::common;
  const bool ideographic = within(code, 0x3005, 0x30FF) || within(code, 0x31F0, 0x4DBF) ||
                           within(code, 0xF900, 0xFAFF) || within(code, 0xFF66, 0xFF9F) ||
                           within(code, 0x20000, 0x3FFFF);
  return ideographic ? Script::ideographic : Script::spaced;
}

std::string to_lower(std::string_view text) {
  constexpr char32_t dotted_i = 0x130, sigma = 0x3A3, final_sigma = 0x3C2;
  std::string lower;
  bool after_cased = false;
  while (!text.empty()) {
    const char32_t code = take_character(text);
    if (code == dotted_i) {
      lower += "i\u0307";
    } else if (code == sigma && after_cased && !cased_letter_follows(text)) {
      append_character(final_sigma, lower);
    } else {
      append_character(static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(code))), lower);
    }
    if (!is_case_ignorable(code)) after_cased = is_cased(code);
  }
  return lower;
}

std::string compose_accents(std::string_view text) {
  constexpr size_t most_marks = 30;  // Sorting them takes the square of their number.
  std::string composed;
  while (!text.empty()) {
    const char* const start = text.data();
    take_character(text);
    size_t marks = 0;
    for (std::string_view rest = text; marks < most_marks && !rest.empty() && may_compose(take_character(rest));
         ++marks)
      text = rest;
    if (marks == 0) {
      composed.append(start, text.data());
      continue;
    }
    std::array<utf8proc_int32_t, 4 * (most_marks + 1) + 1> codes;
    constexpr auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);
    const auto count = utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(start), text.data() - start,
                                          codes.data(), codes.size(), options);
    const auto size = utf8proc_reencode(codes.data(), count, options);
    composed.append(reinterpret_cast<const char*>(codes.data()), static_cast<size_t>(size));
  }
  return composed;
}

std::string quote(std::string_view text) {
  size_t size = std::min<size_t>(text.size(), 40);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  std::string shown = "'" + repair_utf8(text.substr(0, size)) + (size < text.size() ? "...'" : "'");
  for (char& byte : shown) byte = byte == '\0' ? ' ' : byte;  // An exception's message ends at a NUL.
  return shown;
}

}  // namespace nmt::text
