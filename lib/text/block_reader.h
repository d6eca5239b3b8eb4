// Reads text in blocks of whole lines, which threads can then work on apart.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "base/buffer.h"
#include "text/text_input.h"

namespace nmt::text {

constexpr size_t max_line_bytes = 4 << 20;

constexpr Code wrong_encoding{"wrong-encoding"};
[[noreturn]] void fail_invalid_utf8(const std::string& name, uint64_t line);

struct TextBlock {
  Buffer text;  // every line ends with LF
  uint64_t first_line = 1;
  size_t lines = 0;

  // Removes CRs from the end, and byte-order marks from the start, of each line and each tab-separated field.
  void strip_marks();
  // strip_marks(), and refuses invalid UTF-8. `name` is the file's.
  void prepare(const std::string& name);
};

// A block ends with the line that reaches either limit.
struct BlockLimits {
  size_t lines = SIZE_MAX;
  size_t bytes = 256 << 10;
  bool eager = false;  // also ends it rather than wait for input, so its size is no longer set by the text alone
};

class BlockReader {
 public:
  // See TextInput for the encoding.
  explicit BlockReader(const InputSource& source, BlockLimits limits = {}, const std::string& encoding = "")
      : input_(source, encoding), limits_(limits) {}

  const std::string& name() const { return input_.name(); }
  const std::string& encoding() const { return input_.encoding(); }
  std::shared_ptr<const Zip> zip() { return input_.zip(); }
  void show_progress() { input_.show_progress(); }
  uint64_t lines_taken() const { return lines_taken_; }

  // False at the end. The lines are as stored, but for an LF added to a last line that lacks it.
  bool next(TextBlock& block) { return take(lines_ahead(), block); }

  // The two halves of next(), for a caller that wants fewer lines.
  size_t lines_ahead();
  bool take(size_t lines, TextBlock& block);

  // At least this many bytes of what comes next, unless the text ends first. They need not end with a line.
  std::string_view peek(size_t bytes);
  // For formats that are not made of lines: the next bytes, or none at the end.
  std::string_view take_bytes();

  // Whether no whole line can be had without waiting.
  bool would_block();

 private:
  bool find_lines();
  void read_more();

  TextInput input_;
  BlockLimits limits_;
  Buffer buffer_;
  size_t start_ = 0;          // of what has not been taken
  std::vector<size_t> ends_;  // of the lines found ahead, from `start_`
  size_t searched_ = 0;       // from `start_`
  uint64_t lines_taken_ = 0;
  bool ended_ = false;
};

}  // namespace nmt::text
