// Reads text one line at a time, without line ends or byte-order marks.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "text/block_reader.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::text {

// The lines of a reader, which must outlive the object. They are padded, and may be invalid.
class LineCursor {
 public:
  explicit LineCursor(BlockReader& reader) : reader_(reader) {}

  // False at the end. The line is good until the next call.
  bool next(std::string_view& line) {
    if (ahead().empty()) return false;
    line = take_until(rest_, '\n');
    ++number_;
    return true;
  }
  // Some whole lines, of those that come next. Empty at the end.
  std::string_view ahead() {
    if (rest_.empty() && reader_.next(block_)) {
      block_.strip_marks();
      rest_ = block_.text.view();
    }
    return rest_;
  }
  // Of the last line given, counting from 1.
  uint64_t number() const { return number_; }
  // Whether no whole line can be had without waiting.
  bool would_block() { return rest_.empty() && reader_.would_block(); }

 private:
  BlockReader& reader_;
  TextBlock block_;
  std::string_view rest_;
  uint64_t number_ = 0;
};

// The lines of a file, each as soon as it has come.
class LineReader {
 public:
  // "" or "-" is standard input.
  explicit LineReader(const std::string& path) : reader_(path, {.eager = true}) {}

  // Refuses invalid UTF-8.
  bool next(std::string_view& line) {
    if (!lines_.next(line)) return false;
    if (!is_valid_utf8(line)) fail_invalid_utf8(name(), line_number());
    return true;
  }
  bool next_unchecked(std::string_view& line) { return lines_.next(line); }
  uint64_t line_number() const { return lines_.number(); }
  const std::string& name() const { return reader_.name(); }
  bool would_block() { return lines_.would_block(); }

 private:
  BlockReader reader_;
  LineCursor lines_{reader_};
};

}  // namespace nmt::text
