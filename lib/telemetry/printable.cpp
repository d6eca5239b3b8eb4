#include "telemetry/printable.h"

#include <utf8proc.h>

namespace nmt::telemetry {

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    const bool plain = length > 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC;
    shown += plain ? text.substr(0, length) : "\uFFFD";
    text.remove_prefix(length > 0 ? length : 1);
  }
  return shown;
}

}  // namespace nmt::telemetry
