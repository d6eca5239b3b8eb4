#include "telemetry/printable.h"

#include <unicode/uchar.h>

#include "text/unicode.h"

namespace nmt::telemetry {

std::string printable(std::string_view text) {
  const std::string valid = text::repair_utf8(text);
  std::string shown;
  for (text = valid; !text.empty();) {
    const char32_t code = text::take_character(text);
    text::append_character(u_charType(static_cast<UChar32>(code)) == U_CONTROL_CHAR ? U'\uFFFD' : code, shown);
  }
  return shown;
}

}  // namespace nmt::telemetry
