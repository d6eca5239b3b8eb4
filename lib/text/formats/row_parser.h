// Splits the lines of a TSV or CSV file into rows of cells.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/buffer.h"

namespace nmt::text {

struct Dialect {
  char delimiter = '\t';
  bool quoted = false;  // as in RFC 4180; otherwise a quote is text
};

class RowParser {
 public:
  enum class Outcome : uint8_t {
    row,
    unfinished,  // a quoted cell goes on in the next line
    stray_text,  // something other than a delimiter follows a closing quote
  };

  explicit RowParser(Dialect dialect) : dialect_(dialect) {}

  Outcome add_line(std::string_view line);
  // Of the row just finished, without the empty ones at its end. Good while the line is, and until the next call.
  const std::vector<std::string_view>& cells() const { return cells_; }
  bool inside_quotes() const { return inside_quotes_; }
  size_t pending_bytes() const { return text_.size(); }

  // What has been seen so far.
  struct Counts {
    uint64_t quoted = 0, unquoted = 0;  // cells, but for unquoted numbers and empty ones
    uint64_t doubled_quotes = 0, bare_quotes = 0;
  };
  const Counts& counts() const { return counts_; }

 private:
  Outcome split_quoted(std::string_view line);
  bool take_quoted_text(std::string_view& line);

  Dialect dialect_;
  std::vector<std::string_view> cells_;
  Buffer text_;
  std::vector<size_t> ends_;
  bool inside_quotes_ = false;
  Counts counts_;
};

}  // namespace nmt::text
