#include "formats/corpus/table_layout.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "formats/corpus/column_kind.h"
#include "formats/corpus/column_names.h"
#include "text/language.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

using Columns = std::vector<size_t>;
using Level = Diagnostic::Level;

std::string_view cell_of(const Row& row, size_t column) { return column < row.cells.size() ? row.cells[column] : ""; }

bool is_text(std::string_view cell) { return kind_of_cell(cell) > ColumnKind::labels && !cell.ends_with(':'); }
bool is_terse(const Row& row) { return std::ranges::none_of(row.cells, is_sentence); }

// 0 if it is a name.
size_t column_number(std::string_view text) { return to_number<size_t>(text).value_or(0); }

class LayoutFinder {
 public:
  LayoutFinder(std::span<const Row> sample, const RowReader& table, const RecordOptions& options)
      : name_(table.name()),
        options_(options),
        keys_(table.column_names()),
        layout_{.assumptions = table.assumptions()} {
    std::set<std::vector<std::string_view>> different;
    for (const Row& row : sample) {
      if (!row.cells.empty() && different.insert(row.cells).second && std::max(row.width, row.cells.size()) >= 2)
        rows_.push_back(&row);
    }
    if (10 * rows_.size() < different.size())
      fail_at({name_}, one_column, "has one column, with no tab between source and target");
    if (rows_.empty()) return;
    layout_.filled = commonest([](const Row& row) { return row.cells.size(); });
    layout_.width = std::max(layout_.filled, commonest([](const Row& row) { return row.width; }));
    header_.cells.assign(keys_.begin(), keys_.end());
    if (keys_.empty() && options.header != "no") find_header();
    layout_.width = std::max(layout_.width, header_.cells.size());
    kinds_ = kinds_below(header_);
    // Where the header names the languages, a column such as source_lang says only which side was written first.
    if (named(ColumnRole::language).size() < 2) layout_.languages = RowLanguages(header_, rows_, options.languages);
    const bool is_by_language = !options.languages.empty() && !layout_.languages.are_stated() &&
                                (!options.may_lack_languages || named(ColumnRole::language).size() >= 2);
    const bool is_asked = !options.columns.empty() || is_by_language;
    Columns columns = is_asked ? asked_columns() : likeliest_columns();
    // The rows' languages are those of the columns in their own order.
    if (layout_.languages.are_stated() && !options.languages.empty() &&
        role_of_column(cell_of(header_, columns[0])) == ColumnRole::target)
      std::swap(columns[0], columns[1]);
    take(columns);
  }

  const TableLayout& layout() const { return layout_; }

 private:
  template <class Measure>
  size_t commonest(Measure measure) const {
    std::map<size_t, size_t> counts{{2, 0}};
    for (const Row* row : rows_) counts[std::max<size_t>(measure(*row), 2)] += 1;
    return std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; })->first;
  }

  std::vector<ColumnKind> kinds_below(const Row& header) const {
    std::vector<ColumnKind> kinds;
    for (size_t column = 0; column < std::min(std::max(layout_.width, header.cells.size()), most_columns); ++column) {
      std::vector<std::string_view> cells;
      for (const Row* row : rows_) {
        if (row->line > header.line) cells.push_back(cell_of(*row, column));
      }
      kinds.push_back(kind_of_column(cells));
    }
    return kinds;
  }

  // The column that the user's number, name or language picks in this row; an exact name is better than a variety.
  size_t asked_column(const Row& row, size_t side, size_t taken) const {
    const bool by_language = options_.columns.empty();
    const std::string& wanted = by_language ? options_.languages[side] : options_.columns[side];
    if (!by_language && column_number(wanted) > 0) return column_number(wanted) - 1;
    for (size_t column = 0; by_language && side == 1 && !options_.target_variety.empty() && column < row.cells.size();
         ++column) {
      if (column != taken && text::is_same_code(row.cells[column], options_.target_variety)) return column;
    }
    for (const auto fits : {is_same_column_name, by_language ? names_language : is_same_column_name}) {
      for (size_t column = 0; column < row.cells.size(); ++column) {
        if (column != taken && fits(row.cells[column], wanted)) return column;
      }
    }
    return SIZE_MAX;
  }

  // Two known names above text, or one that the user gave.
  bool has_names(const Row& row, const std::vector<ColumnKind>& below) const {
    size_t names = 0;
    for (size_t column = 0; column < below.size(); ++column) {
      const std::string_view cell = cell_of(row, column);
      const auto is_cell = [&](const std::string& name) {
        return !column_number(name) && is_same_column_name(cell, name);
      };
      if (std::ranges::any_of(options_.columns, is_cell)) return true;
      const bool is_above_text =
          below[column] == ColumnKind::rare ? is_terse(row) : below[column] != ColumnKind::labels;
      names += is_above_text && (is_known_column_name(cell) || std::ranges::any_of(options_.languages, is_cell));
    }
    return names >= 2 && cell_of(row, 0) != cell_of(row, 1);
  }

  // No sentence, and a word above labels.
  bool heads_labels(const Row& row, const std::vector<ColumnKind>& below) const {
    for (size_t column = 0; column < below.size() && is_terse(row); ++column) {
      const std::string_view cell = cell_of(row, column);
      if (below[column] == ColumnKind::labels && is_text(cell) && cell != cell_of(*rows_.back(), column)) return true;
    }
    return false;
  }

  // Only rows that cannot be pairs of this table may stand above a header.
  void find_header() {
    for (const Row* row : std::span(rows_).first(std::min<size_t>(rows_.size(), 10))) {
      const std::vector<ColumnKind> below = kinds_below(*row);
      const bool is_full = row->cells.size() >= layout_.filled && !row->cells[0].starts_with('#');
      if (has_names(*row, below) || (is_full && (options_.header == "yes" || heads_labels(*row, below)))) {
        header_ = *row;
        return;
      }
      if (!is_full || std::ranges::count_if(row->cells, is_text) < 2) continue;
      if (is_terse(*row) && options_.format == Format::csv)
        assume(Level::note, assumed_no_header, "{} line {} is taken as a pair, not as a header", name_, row->line);
      return;
    }
  }

  Columns asked_columns() const {
    Columns columns;
    for (size_t side = 0; side < 2; ++side) {
      columns.push_back(asked_column(header_, side, side == 0 ? SIZE_MAX : columns[0]));
      if (columns[side] >= layout_.width)
        refuse("has no column " +
               text::quote((options_.columns.empty() ? options_.languages : options_.columns)[side]));
    }
    if (columns[0] == columns[1]) refuse(fmt::format("would give column {} for both sides", columns[0] + 1));
    return columns;
  }

  // Of the columns that do not hold labels.
  template <class Test>
  Columns columns_where(Test test) const {
    Columns columns;
    for (size_t column = 0; column < kinds_.size(); ++column) {
      if (kinds_[column] != ColumnKind::labels && test(column)) columns.push_back(column);
    }
    return columns;
  }
  Columns named(ColumnRole role) const {
    return columns_where([&](size_t column) { return role_of_column(cell_of(header_, column)) == role; });
  }
  Columns at_least(ColumnKind kind) const {
    return columns_where([&](size_t column) { return kinds_[column] >= kind; });
  }

  Columns likeliest_columns() const {
    const Columns sources = named(ColumnRole::source), targets = named(ColumnRole::target);
    Columns languages = named(ColumnRole::language), phrases = at_least(ColumnKind::phrases);
    // "source" may also be where the text came from.
    if (languages.size() == 2 && targets.empty()) return languages;
    if (sources.size() == 1 && targets.size() == 1 && languages.empty() &&
        (kinds_[sources[0]] >= kinds_[targets[0]] || phrases.size() < 2))
      return {sources[0], targets[0]};
    if (layout_.width == 2 &&
        (options_.any_cells || at_least(keys_.empty() ? ColumnKind::rare : ColumnKind::codes).size() == 2))
      return {0, 1};
    Columns texts = at_least(phrases.empty() ? ColumnKind::codes : ColumnKind::words);
    if (texts.size() < 2) refuse("lacks two columns of text, as numbers, ids, codes and URLs are none");
    if (texts.size() == 2) return texts;
    // Without a header, notes and credits follow the pair.
    const bool leads =
        phrases.size() < 2 ? texts[1] == 1 : phrases[1] == texts[1] && (texts[1] == 1 || phrases.size() == 2);
    if (!header_.cells.empty() || !(leads || options_.has_notes))
      refuse(fmt::format("has {} columns of text", texts.size()));
    return {texts[0], texts[1]};
  }

  void take(const Columns& columns) {
    layout_.columns = {columns[0], columns[1]};
    if (options_.columns.empty() && rows_.size() > 3 &&
        std::ranges::is_permutation(kinds_, std::array{ColumnKind::codes, ColumnKind::phrases}))
      assume(Level::warning, {}, "one column of {} looks like codes or categories; check that it holds pairs", name_);
    if (!header_.cells.empty()) {
      layout_.header_line = header_.line;
      layout_.header = {std::string(cell_of(header_, columns[0])), std::string(cell_of(header_, columns[1]))};
      assume(Level::note, keys_.empty() ? assumed_header : assumed_keys, "{}{}: the source is {} and the target {}",
             name_, keys_.empty() ? fmt::format(" line {} is a header", header_.line) : "",
             text::quote(layout_.header[0]), text::quote(layout_.header[1]));
    } else if (std::ssize(kinds_) - std::ranges::count(kinds_, ColumnKind::rare) > 2 && options_.columns.empty()) {
      assume(options_.has_notes ? Level::note : Level::warning, assumed_columns,
             "{} has {} columns, and {} and {} are taken of {}", name_, kinds_.size(), columns[0] + 1, columns[1] + 1,
             listing());
    }
  }

  template <class... Args>
  void assume(Level level, Code code, fmt::format_string<Args...> format, Args&&... args) {
    layout_.assumptions.push_back({level, fmt::format(format, std::forward<Args>(args)...), code});
  }

  [[noreturn]] void refuse(const std::string& fault) const {
    const bool is_multilingual = options_.columns.empty() && named(ColumnRole::language).size() > 2;
    fail_at({name_}, is_multilingual ? ambiguous_languages : ambiguous_columns, "{}; its columns are {}", fault,
            listing());
  }

  std::string listing() const {
    const auto usual = std::ranges::find(rows_, layout_.filled, [](const Row* row) { return row->cells.size(); });
    const Row& row = !header_.cells.empty() ? header_ : usual != rows_.end() ? **usual : *rows_[0];
    std::string text;
    for (size_t column = 0; column < std::min<size_t>(row.cells.size(), 12); ++column)
      text += fmt::format("{}{} {}", column == 0 ? "" : ", ", column + 1, text::quote(row.cells[column]));
    return text;
  }

  const std::string name_;
  const RecordOptions& options_;
  const std::vector<std::string> keys_;  // the names that the format itself gives
  std::vector<const Row*> rows_;         // those with two cells or more, once each
  Row header_;                           // without cells if there is none
  std::vector<ColumnKind> kinds_;
  TableLayout layout_;
};

}  // namespace

TableLayout find_layout(std::span<const Row> sample, const RowReader& table, const RecordOptions& options) {
  return LayoutFinder(sample, table, options).layout();
}

}  // namespace nmt::formats
