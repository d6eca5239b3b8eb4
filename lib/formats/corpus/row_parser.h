// Splits the lines of a table into rows of cells.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/buffer.h"

namespace nmt::formats {

struct Dialect {
  std::string delimiter = "\t";
  bool quoted = false;  // as in RFC 4180; otherwise a quote is text
};

class RowParser {
 public:
  enum class Outcome : uint8_t {
    row,
    unfinished,  // a quoted cell goes on in the next line
    stray_text,  // something other than a delimiter follows a closing quote
  };

  explicit RowParser(Dialect dialect) : dialect_(std::move(dialect)) {}

  const Dialect& dialect() const { return dialect_; }
  // Gives the cells of a finished row, without the empty ones at its end. They are good while the line is, and until
  // the next call.
  Outcome add_line(std::string_view line, std::vector<std::string_view>& cells);
  // The number of cells with those empty ones.
  size_t width() const { return width_; }
  bool inside_quotes() const { return inside_quotes_; }
  size_t pending_bytes() const { return text_.size(); }

  // What has been seen so far.
  struct Counts {
    uint64_t quoted = 0, unquoted = 0;  // cells, but for unquoted numbers and empty ones
    uint64_t doubled_quotes = 0, bare_quotes = 0;
  };
  const Counts& counts() const { return counts_; }

 private:
  std::string_view take_cell(std::string_view& line);
  Outcome split_quoted(std::string_view line, std::vector<std::string_view>& cells);
  bool take_quoted_text(std::string_view& line);

  Dialect dialect_;
  size_t width_ = 0;
  bool more_cells_ = false;  // whether a delimiter ended the last one
  Buffer text_;
  std::vector<size_t> ends_;
  bool inside_quotes_ = false;
  Counts counts_;
};

}  // namespace nmt::formats
