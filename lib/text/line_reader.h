// Reads valid UTF-8 one line at a time, without line ends or byte-order marks.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "text/block_reader.h"

namespace nmt::text {

class LineReader {
 public:
  // "" or "-" is standard input.
  explicit LineReader(const std::string& path) : reader_(path, {.eager = true}) {}

  // False at the end. The line is good until the next call.
  bool next(std::string_view& line);
  // The same, but the line may be invalid.
  bool next_unchecked(std::string_view& line);
  // Of the last line given, counting from 1.
  uint64_t line_number() const { return line_number_; }
  const std::string& name() const { return reader_.name(); }
  // Whether no whole line can be had without waiting.
  bool would_block() { return rest_.empty() && reader_.would_block(); }

 private:
  BlockReader reader_;
  TextBlock block_;
  std::string_view rest_;
  uint64_t line_number_ = 0;
};

}  // namespace nmt::text
