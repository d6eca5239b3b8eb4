// Finds what people write in plain text beside placeholders and tags: code, names from programs, and light markup.
#pragma once

#include "markup/cursor.h"
#include "markup/spans.h"

namespace nmt::markup {

// Its spans are of the kind `notation`. It is asked about rising places, and not about those inside a span.
class NotationScanner : Cursor {
 public:
  NotationScanner(std::string_view text, bool is_prose) : Cursor(text), is_prose_(is_prose) {}

  // `basic` is what find_spans() has there, if anything. Gives that, or a span in its place.
  Span span_at(size_t i, const Span& basic);

 private:
  Span markup_at(size_t i);
  Span pair_up_to(size_t begin, size_t inside, size_t outside, size_t end);
  size_t verbatim_element(const Span& tag) const;
  size_t line_start() const;
  Span backticks(size_t start);
  Span brackets(size_t start);
  Span emphasis(size_t start);
  size_t shortcut(size_t start) const;
  size_t identifier(size_t start) const;

  bool is_prose_;
  std::vector<text::Range> closers_;  // of the pairs that are open, the innermost last
};

}  // namespace nmt::markup
