// The rows of a table, whether it is stored as text, as JSON Lines or in a workbook.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/corpus/records.h"

namespace nmt::formats {

constexpr size_t most_columns = 1000;

// Its views are good until the next row is read.
struct Row {
  uint64_t line = 0;
  std::vector<std::string_view> cells;  // without the empty ones at the end
  // Of a table stored as text, where a delimiter may stray: the cells with those empty ones, and the row's last line.
  size_t width = 0;
  std::string_view text;
  Drop drop = Drop::none;
};

class RowReader {
 public:
  virtual ~RowReader() = default;
  // False at the end.
  virtual bool next(Row& row) = 0;
  virtual std::string name() const = 0;
  // The names of the columns so far, if the format keeps them apart from the rows.
  virtual std::vector<std::string> column_names() const { return {}; }
  virtual std::vector<Diagnostic> assumptions() const { return {}; }
  virtual bool is_tab_separated() const { return false; }
};

// The pairs in two of their columns.
std::unique_ptr<RecordReader> open_table(std::unique_ptr<RowReader> rows, const RecordOptions& options);

// Cells between tabs, commas, semicolons or |||.
std::unique_ptr<RowReader> open_text_rows(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options);
// An object or a list on each line. A column's name is the path of a value, such as translation.en.
std::unique_ptr<RowReader> open_json_rows(std::unique_ptr<text::BlockReader> reader);
// The sheet with this name or number, or else the only visible one that is not empty.
std::unique_ptr<RowReader> open_workbook_rows(std::shared_ptr<const Zip> zip, const std::string& sheet);

}  // namespace nmt::formats
