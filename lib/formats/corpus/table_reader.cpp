// Reads the pairs of a table.
#include <deque>

#include "formats/corpus/table_layout.h"

namespace nmt::formats {
namespace {

class TableReader : public RecordReader {
 public:
  TableReader(std::unique_ptr<RowReader> rows, RecordOptions options)
      : rows_(std::move(rows)), options_(std::move(options)) {}

  bool read(RecordBlock& into) override {
    if (!std::exchange(begun_, true)) read_sample(into);
    while (!into.is_full() && rows_->next(row_)) add_row(row_, into);
    return !into.records.empty();
  }

  std::string name(size_t) const override { return rows_->name(); }
  std::vector<Diagnostic> assumptions() const override { return layout_.assumptions; }
  bool is_plain() const override { return rows_->is_tab_separated() && layout_.width == 2 && layout_.header_line == 0; }

 private:
  void read_sample(RecordBlock& into) {
    constexpr size_t most_rows = 2000, most_bytes = 1 << 20, bytes_of_a_cell = 32;
    std::vector<Row> sample;
    std::deque<std::string> texts;
    size_t filled = 0, bytes = 0;
    const auto keep = [&](std::string_view& text) {
      bytes += text.size() + bytes_of_a_cell;
      text = texts.emplace_back(text);
    };
    while (filled < most_rows && bytes < most_bytes && rows_->next(row_)) {
      Row& row = sample.emplace_back(row_);
      filled += !row.cells.empty();
      keep(row.text);
      for (std::string_view& cell : row.cells) keep(cell);
    }
    layout_ = find_layout(sample, *rows_, options_);
    for (const Row& row : sample) add_row(row, into);
  }

  void add_row(const Row& row, RecordBlock& into) const {
    const auto cell = [&](size_t side) {
      return layout_.columns[side] < row.cells.size() ? row.cells[layout_.columns[side]] : std::string_view();
    };
    if (row.drop != Drop::none) return into.add(row.line, row.text, {}, row.drop);
    // Joining files repeats their header.
    const bool is_header = layout_.header_line > 0 && cell(0) == layout_.header[0] && cell(1) == layout_.header[1];
    if (row.line <= layout_.header_line || is_header) return into.add(row.line, cell(0), cell(1), Drop::header);
    const bool is_unsplit = row.width == 1 && !row.cells.empty();
    const bool is_too_wide = row.width > layout_.width && row.cells.size() > layout_.filled;
    if (is_unsplit || is_too_wide) return into.add(row.line, row.text, {}, Drop::columns);
    into.add(row.line, cell(0), cell(1));
  }

  std::unique_ptr<RowReader> rows_;
  RecordOptions options_;
  TableLayout layout_;
  Row row_;
  bool begun_ = false;
};

}  // namespace

std::unique_ptr<RecordReader> open_table(std::unique_ptr<RowReader> rows, const RecordOptions& options) {
  return std::make_unique<TableReader>(std::move(rows), options);
}

}  // namespace nmt::formats
