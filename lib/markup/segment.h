// A text with typed inline codes: what every document gives the translator, and what it gets back.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "markup/spans.h"

namespace nmt::markup {

// A part of a text that is never translated.
struct InlineCode {
  text::Range range;
  Role role;
  SpanKind syntax = SpanKind::native;
  bool is_ordered = false;  // it must not change places with another such code
  int id = 0;               // its place among the codes of the source, which its copy in a translation keeps
  int pair = -1;            // of `open` and `close`: the id of the one that opens
  std::string token;        // of a value: what the model is best shown in its place, if anything
};

struct Segment {
  std::string text;               // valid UTF-8, with each code as it is spelt
  std::vector<InlineCode> codes;  // from left to right; no two overlap
  bool is_prose = false;          // as in ScanRules

  // For the parser of a format, which then calls find_codes().
  void add_code(std::string_view spelling, Role role);
  // Appends a part of another segment, with its codes.
  void append(const Segment& other, const text::Range& part);
  // The text with spaces in place of all its codes, or of all but those that find_spans() knows.
  std::string prose() const;
  std::string with_scanned_codes() const;
};

// Adds the codes that are written in the text between a format's own, and numbers and pairs them all.
void find_codes(Segment& segment, const ScanRules& rules = {});

// Of plain text.
Segment scan(std::string_view text, const ScanRules& rules = {});

// For one plural form of a message: marks the placeholder of the count as standing for this number, so that the words
// round it come out in the form which that number takes. False if it has none.
bool show_count(Segment& segment, std::optional<int> number, std::string_view name = "count");

// Whether a translation has each code of its source once, with pairs that nest, and with ordered codes in their order.
bool has_same_codes(const Segment& source, const Segment& translation);

}  // namespace nmt::markup
