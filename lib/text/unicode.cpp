#include "text/unicode.h"

#include <unicode/bytestream.h>
#include <unicode/casemap.h>
#include <unicode/normalizer2.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include "text/scan.h"

namespace nmt::text {
namespace {

bool within(char32_t code, char32_t first, char32_t last) { return code >= first && code <= last; }

bool may_compose(char32_t code) {
  return within(code, 0x300, 0x36F) || within(code, 0x1160, 0x11FF) || within(code, 0x3099, 0x309A);
}

// ICU fails on valid text only if memory runs out.
void check(UErrorCode status) {
  if (U_FAILURE(status) != 0) throw std::bad_alloc();
}

icu::StringPiece piece_of(std::string_view text) { return {text.data(), static_cast<int32_t>(text.size())}; }

}  // namespace

size_t valid_utf8_prefix(std::string_view text) {
  size_t at = 0;
  while (at < text.size()) {
    if (static_cast<unsigned char>(text[at]) >= 0x80) {
      size_t next = at;
      UChar32 code = 0;
      U8_NEXT(text.data(), next, text.size(), code);
      if (code < 0) break;
      at = next;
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
  size_t size = 0;
  U8_APPEND_UNSAFE(to, size, code);
  return size;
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
  const uint32_t category = U_GET_GC_MASK(static_cast<UChar32>(code));
  const bool letter = (category & U_GC_L_MASK) != 0, mark = (category & U_GC_M_MASK) != 0;
  if ((letter || mark) && (within(code, 0xE00, 0x109F) || within(code, 0x1780, 0x17FF))) return Script::unspaced;
  if (mark || code == 0x200C || code == 0x200D) return Script::inherited;
  if (!letter) return Script::common;
  const bool ideographic = within(code, 0x3005, 0x30FF) || within(code, 0x31F0, 0x4DBF) ||
                           within(code, 0xF900, 0xFAFF) || within(code, 0xFF66, 0xFF9F) ||
                           within(code, 0x20000, 0x3FFFF);
  return ideographic ? Script::ideographic : Script::spaced;
}

std::string to_lower(std::string_view text) {
  std::string lower;
  icu::StringByteSink sink(&lower);
  UErrorCode status = U_ZERO_ERROR;
  icu::CaseMap::utf8ToLower("", 0, piece_of(text), sink, nullptr, status);
  check(status);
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
    icu::StringByteSink sink(&composed);
    UErrorCode status = U_ZERO_ERROR;
    const icu::Normalizer2* const nfc = icu::Normalizer2::getNFCInstance(status);
    check(status);
    nfc->normalizeUTF8(0, piece_of({start, text.data()}), sink, nullptr, status);
    check(status);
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
