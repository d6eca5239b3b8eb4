#include "text/formats/table_reader.h"

#include "base/error.h"
#include "text/formats/table_layout.h"
#include "text/scan.h"

namespace nmt::text {
namespace {

class TableReader : public RecordReader {
 public:
  TableReader(std::unique_ptr<BlockReader> reader, RecordOptions options)
      : reader_(std::move(reader)), options_(std::move(options)) {}

  bool read(RecordBlock& into) override {
    if (!reader_->next(block_)) {
      if (parser_.inside_quotes()) fail_quote("opens a quote that is never closed");
      return false;
    }
    block_.strip_marks();
    if (block_.first_line == 1) {
      layout_ = find_layout(block_.text.view(), reader_->name(), options_);
      parser_ = RowParser(layout_.dialect);
    }
    uint64_t number = block_.first_line;
    for (std::string_view lines = block_.text.view(); !lines.empty(); ++number) {
      if (!parser_.inside_quotes()) row_line_ = number;
      const std::string_view line = take_until(lines, '\n');
      const RowParser::Outcome outcome = parser_.add_line(line);
      if (outcome == RowParser::Outcome::stray_text) fail_quote("has text after a closing quote");
      if (parser_.pending_bytes() > max_line_bytes) fail_quote("opens a quote that is not closed within 4 MiB");
      if (outcome == RowParser::Outcome::row) add_row(line, into);
    }
    return true;
  }

  std::string name(size_t) const override { return reader_->name(); }
  std::vector<std::string> assumptions() const override { return layout_.assumptions; }
  bool is_plain() const override {
    return layout_.dialect.delimiter == '\t' && layout_.width == 2 && layout_.lines_to_skip == 0;
  }

 private:
  [[noreturn]] void fail_quote(std::string_view fault) const {
    fail("{} line {} {}; double each quote inside a cell, or say --quotes no", reader_->name(), row_line_, fault);
  }

  void add_row(std::string_view line, RecordBlock& into) const {
    const std::vector<std::string_view>& cells = parser_.cells();
    const auto cell = [&](size_t side) {
      return layout_.columns[side] < cells.size() ? cells[layout_.columns[side]] : "";
    };
    // Joining files repeats their header.
    const bool is_header = !layout_.header[0].empty() && cell(0) == layout_.header[0] && cell(1) == layout_.header[1];
    if (row_line_ <= layout_.lines_to_skip || is_header) return into.add(row_line_, cell(0), cell(1), Drop::header);
    const bool unsplit = cells.size() == 1 && line.find(layout_.dialect.delimiter) == std::string_view::npos;
    if (cells.size() > layout_.width || unsplit) return into.add(row_line_, line, {}, Drop::columns);
    into.add(row_line_, cell(0), cell(1));
  }

  std::unique_ptr<BlockReader> reader_;
  RecordOptions options_;
  TextBlock block_;
  TableLayout layout_;
  RowParser parser_{{}};
  uint64_t row_line_ = 0;  // where the row at hand began
};

}  // namespace

std::unique_ptr<RecordReader> open_table(std::unique_ptr<BlockReader> reader, const RecordOptions& options) {
  return std::make_unique<TableReader>(std::move(reader), options);
}

}  // namespace nmt::text
