// Reads the pairs of a table.
#include <algorithm>
#include <deque>

#include "formats/corpus/column_names.h"
#include "formats/corpus/table_layout.h"
#include "text/unicode.h"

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
  std::array<std::string, 2> languages() const override {
    return {std::string(language_of_column(layout_.header[0])), std::string(language_of_column(layout_.header[1]))};
  }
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

  std::string_view cell_of(const Row& row, size_t side) const {
    return layout_.columns[side] < row.cells.size() ? row.cells[layout_.columns[side]] : std::string_view();
  }

  void add_row(const Row& row, RecordBlock& into) {
    if (row.drop != Drop::none) return into.add(row.line, row.text, {}, row.drop);
    const std::string_view first = cell_of(row, 0), second = cell_of(row, 1);
    if (row.line <= layout_.header_line || (layout_.header_line > 0 && follow_header(row)))
      return into.add(row.line, first, second, Drop::header);
    const bool is_unsplit = row.width == 1 && !row.cells.empty();
    // A comma that strays inside a term has a space after it.
    const bool ends_with_notes = options_.has_notes && (rows_->is_tab_separated() || !second.starts_with(' '));
    const bool is_too_wide = row.width > layout_.width && row.cells.size() > layout_.filled && !ends_with_notes;
    if (is_unsplit || is_too_wide) return into.add(row.line, row.text, {}, Drop::columns);
    switch (layout_.languages.direction_of(row)) {
      case RowLanguages::Direction::forward: return into.add(row.line, first, second);
      case RowLanguages::Direction::backward: note_turning(row.line); return into.add(row.line, second, first);
      case RowLanguages::Direction::other:
        if (!options_.languages.empty()) return into.add(row.line, first, second, Drop::language);
        fail_at({name(0), row.line}, ambiguous_languages, "is from {}, but the first row is from {}",
                layout_.languages.describe(row), layout_.languages.describe_wanted());
    }
  }

  // Joining files repeats their header, perhaps in another order or spelling. False if the row is none.
  bool follow_header(const Row& row) {
    constexpr size_t longest_name = 40;
    const std::array<std::string, 2>& names = layout_.header;
    const std::array<std::string_view, 2> cells{cell_of(row, 0), cell_of(row, 1)};
    if (cells[0] == names[0] && cells[1] == names[1]) return true;
    const auto is_name = [](std::string_view cell) { return cell.size() <= longest_name && !cell.ends_with('.'); };
    if (!std::ranges::all_of(row.cells, is_name)) return false;
    const std::array<std::string_view, 2> languages{language_of_column(names[0]), language_of_column(names[1])};
    const bool has_languages = !languages[0].empty() && !languages[1].empty() && languages[0] != languages[1];
    std::array<size_t, 2> columns{};
    for (size_t side = 0; side < 2; ++side) {
      const auto fits = [&](std::string_view cell) {
        return is_same_column_name(cell, names[side]) || (has_languages && language_of_column(cell) == languages[side]);
      };
      columns[side] = std::ranges::find_if(row.cells, fits) - row.cells.begin();
    }
    if (std::max(columns[0], columns[1]) < row.cells.size() && columns[0] != columns[1]) {
      if (std::exchange(layout_.columns, columns) != columns) note_turning(row.line);
      layout_.filled = std::max(layout_.filled, row.cells.size());
      return true;
    }
    for (size_t side = 0; side < 2 && has_languages; ++side) {
      const std::string_view other = cells[1 - side];
      if (std::ranges::count(names, cells[side]) == 0 || language_of_column(other).empty() ||
          language_of_column(other) == language_of_column(cells[side]))
        continue;
      fail_at({name(0), row.line}, {},
              "is a header of {} and {}, but the first has {} and {}; read each table on its own",
              text::quote(cells[0]), text::quote(cells[1]), text::quote(names[0]), text::quote(names[1]));
    }
    return false;
  }

  void note_turning(uint64_t line) {
    if (std::exchange(has_turned_, true)) return;
    layout_.assumptions.push_back(
        {Diagnostic::Level::note,
         fmt::format("{} has rows with their sides in another order, first on line {}; they are turned", name(0),
                     line)});
  }

  std::unique_ptr<RowReader> rows_;
  RecordOptions options_;
  TableLayout layout_;
  Row row_;
  bool begun_ = false, has_turned_ = false;
};

}  // namespace

std::unique_ptr<RecordReader> open_table(std::unique_ptr<RowReader> rows, const RecordOptions& options) {
  return std::make_unique<TableReader>(std::move(rows), options);
}

}  // namespace nmt::formats
