#include "base/error.h"
#include "formats/corpus/dialect.h"
#include "formats/corpus/rows.h"
#include "text/line_reader.h"

namespace nmt::formats {
namespace {

class TextRows : public RowReader {
 public:
  TextRows(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options) : reader_(std::move(reader)) {
    parser_ = RowParser(find_dialect(lines_.ahead(), name(), options));
    found_quotes_ = is_tab_separated() && parser_.dialect().quoted && options.quotes == "auto";
  }

  bool next(Row& row) override {
    row.line = lines_.number() + 1;
    for (;;) {
      if (!lines_.next(row.text)) {
        if (parser_.inside_quotes()) fail_quote(row, "opens a quote that is never closed");
        return false;
      }
      const RowParser::Outcome outcome = parser_.add_line(row.text, row.cells);
      if (outcome == RowParser::Outcome::stray_text) fail_quote(row, "has text after a closing quote");
      if (parser_.pending_bytes() > text::max_line_bytes)
        fail_quote(row, "opens a quote that is not closed within 4 MiB");
      row.width = parser_.width();
      if (outcome == RowParser::Outcome::row) return true;
    }
  }

  std::string name() const override { return reader_->name(); }
  std::vector<Diagnostic> assumptions() const override {
    if (!found_quotes_) return {};
    return {{Diagnostic::Level::note, name() + " has quoted cells, as a spreadsheet writes them", assumed_quotes}};
  }
  bool is_tab_separated() const override { return parser_.dialect().delimiter == "\t"; }

 private:
  [[noreturn]] void fail_quote(const Row& row, std::string_view fault) const {
    fail_at({name(), row.line}, bad_quotes, "{}; double each quote inside a cell", fault);
  }

  std::unique_ptr<text::BlockReader> reader_;
  text::LineCursor lines_{*reader_};
  RowParser parser_{{}};
  bool found_quotes_ = false;
};

}  // namespace

std::unique_ptr<RowReader> open_text_rows(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options) {
  return std::make_unique<TextRows>(std::move(reader), options);
}

}  // namespace nmt::formats
