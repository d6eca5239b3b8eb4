// nmt-translate on lines of text. Line N is answered by line N, or by the lines of its n-best list.
//
// A bounded number of lines is held at a time, and all of them are answered whenever the input makes the tool wait.
#pragma once

#include "base/output.h"
#include "cli/doubts.h"
#include "text/line_reader.h"
#include "translate/engine.h"

namespace nmt::inline cli {

struct LineOptions {
  enum class Form : uint8_t {
    text,
    n_best,  // line number<TAB>score<TAB>text
    json,
    scores,  // of pairs, which are not translated
  };

  Form form = Form::text;
  bool replaces_invalid = false;      // bytes that are not UTF-8, in place of failing
  bool skips_failed = false;          // a translation that is of no use is left empty
  text::LineReader* terms = nullptr;  // line N has the terms of line N
  uint64_t total_bytes = 0;           // for a bar of progress; 0 for none
};

struct LineCounts {
  static constexpr size_t sample_size = 64 << 10;

  std::string sample;  // the first lines
  uint64_t lines = 0, skipped = 0;
  translate::TokenCounts tokens;
  Doubts doubts;
};

LineCounts answer_lines(translate::Engine& engine, const translate::Request& request, const LineOptions& options,
                        text::LineReader& input, Output& output);

}  // namespace nmt::inline cli
