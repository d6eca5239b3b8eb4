// Small PO and XLIFF files.
#pragma once

#include <fmt/format.h>

#include "support/fill_file.h"

namespace nmt::test {

inline bool has(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

inline std::string po_header(std::string_view fields = "", std::string_view charset = "UTF-8") {
  return fmt::format("msgid \"\"\nmsgstr \"\"\n\"Content-Type: text/plain; charset={}\\n\"\n{}\n", charset, fields);
}

inline std::string xliff_1(std::string_view body) {
  return fmt::format(R"(<xliff version="1.2"><file target-language="de"><body>{}</body></file></xliff>)", body);
}

inline std::string xliff_2(std::string_view body) {
  return fmt::format(R"(<xliff version="2.0" srcLang="en" trgLang="de"><file id="f">{}</file></xliff>)", body);
}

inline const std::string review_tag = R"(<target state="needs-review-translation" state-qualifier="mt-suggestion">)";

}  // namespace nmt::test
