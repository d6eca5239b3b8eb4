#include "text/breaks.h"

#include <unicode/ubrk.h>
#include <unicode/utext.h>

#include "base/error.h"

namespace nmt::text {

std::vector<size_t> unicode_breaks(std::string_view text, Break kind) {
  thread_local icu::LocalUBreakIteratorPointer for_sentences, for_lines;
  icu::LocalUBreakIteratorPointer& rules = kind == Break::line ? for_lines : for_sentences;
  UErrorCode status = U_ZERO_ERROR;
  if (rules.isNull() != 0)
    rules.adoptInstead(ubrk_open(kind == Break::line ? UBRK_LINE : UBRK_SENTENCE, "", nullptr, 0, &status));
  const icu::LocalUTextPointer input(utext_openUTF8(nullptr, text.data(), std::ssize(text), &status));
  if (U_SUCCESS(status) != 0) ubrk_setUText(rules.getAlias(), input.getAlias(), &status);
  if (U_FAILURE(status) != 0) fail("ICU cannot split text ({}); check that its data is installed", u_errorName(status));
  std::vector<size_t> breaks;
  for (int32_t at = 0; (at = ubrk_next(rules.getAlias())) != UBRK_DONE && at < std::ssize(text);) breaks.push_back(at);
  return breaks;
}

}  // namespace nmt::text
