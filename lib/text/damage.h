// Signs that a sentence was damaged on its way into a corpus.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace nmt::text {

// Every text given here must be valid UTF-8.
enum class Damage : uint8_t {
  none,
  garbled,  // UTF-8 that was read as Windows-1252 or Latin-1, as in GrÃ¼n
  lost,     // characters that became question marks or U+FFFD
  formula,  // a spreadsheet's error value, such as #N/A
  escaped,  // character references, such as &apos;
  copied,   // of a pair: the target is the source
};
constexpr size_t damage_count = static_cast<size_t>(Damage::copied) + 1;

// The first of the kinds above that one side shows.
Damage find_damage(std::string_view side);

// Whether the text is beyond repair. Escaped text is not.
inline bool is_damaged(std::string_view side) {
  const Damage damage = find_damage(side);
  return damage != Damage::none && damage != Damage::escaped;
}

// Resolves numeric character references, and the names of XML, of Latin-1 and of common punctuation. It makes one pass,
// so &amp;lt; becomes &lt;. Anything else stays as it is, invalid UTF-8 included.
std::string unescape(std::string_view text);

}  // namespace nmt::text
