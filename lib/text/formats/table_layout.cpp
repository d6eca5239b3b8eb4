#include "text/formats/table_layout.h"

#include <charconv>
#include <map>
#include <optional>

#include "base/error.h"

#include "text/formats/column_names.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::text {
namespace {

constexpr size_t most_sample_rows = 2000, most_title_rows = 10, most_columns = 1000;

struct Row {
  std::vector<std::string> cells;
  uint64_t last_line;

  std::string_view operator[](size_t column) const {
    return column < cells.size() ? std::string_view(cells[column]) : "";
  }
  size_t filled() const {
    return std::count_if(cells.begin(), cells.end(), [](const std::string& cell) { return !is_blank(cell); });
  }
  size_t count(ColumnRole role) const {
    return std::count_if(cells.begin(), cells.end(),
                         [&](const std::string& cell) { return role_of_column(cell) == role; });
  }
};

// The sample as one dialect reads it.
struct Reading {
  Dialect dialect;
  std::vector<Row> rows;  // without the blank ones
  RowParser::Counts counts;
  size_t misquoted = 0;
  size_t width = 0, rows_of_width = 0;  // the commonest number of cells, of two or more
  size_t split_rows = 0;                // with two cells or more

  Reading(std::string_view sample, Dialect how) : dialect(how) {
    RowParser parser(how);
    std::map<size_t, size_t> widths;
    for (uint64_t line = 1; !sample.empty() && rows.size() < most_sample_rows; ++line) {
      const RowParser::Outcome outcome = parser.add_line(take_until(sample, '\n'));
      misquoted += outcome == RowParser::Outcome::stray_text;
      const std::vector<std::string_view>& cells = parser.cells();
      if (cells.empty()) continue;
      rows.push_back({{cells.begin(), cells.begin() + std::min(cells.size(), most_columns)}, line});
      if (cells.size() >= 2) ++widths[rows.back().cells.size()];
    }
    counts = parser.counts();
    for (const auto& [cells, count] : widths) {
      split_rows += count;
      if (count > rows_of_width) std::tie(width, rows_of_width) = std::pair(cells, count);
    }
  }

  double regularity() const {
    return static_cast<double>(rows_of_width) / static_cast<double>(rows.size() + misquoted + 1);
  }
};

// In most tab-separated corpora a quote is text. A spreadsheet leaves signs that raw text does not.
bool is_quoted_tsv(const Reading& raw, const Reading& quoted) {
  const RowParser::Counts& seen = quoted.counts;
  if (quoted.misquoted > 0 || seen.bare_quotes > 0 || seen.quoted == 0 || quoted.rows_of_width == 0) return false;
  const bool mends_rows = quoted.rows.size() - quoted.rows_of_width < raw.rows.size() - raw.rows_of_width;
  return seen.doubled_quotes > 0 || mends_rows || (seen.unquoted <= quoted.width && quoted.rows.size() >= 3);
}

Reading read_as(std::string_view sample, char delimiter, const RecordOptions& options) {
  if (options.quotes != "auto" || delimiter != '\t') return {sample, {delimiter, options.quotes != "no"}};
  Reading raw(sample, {'\t', false}), quoted(sample, {'\t', true});
  return is_quoted_tsv(raw, quoted) ? std::move(quoted) : std::move(raw);
}

bool has_known_names(const Row& row) {
  const size_t ends = row.count(ColumnRole::source) + row.count(ColumnRole::target);
  return row[0] != row[1] && ends + row.count(ColumnRole::language) >= 2;
}

Reading choose_reading(std::string_view sample, const std::string& name, const RecordOptions& options) {
  if (options.delimiter != '\0') return read_as(sample, options.delimiter, options);
  if (sample.starts_with("sep=") && sample.size() > 5 && sample[5] == '\n') return read_as(sample, sample[4], options);
  Reading tabs = read_as(sample, '\t', options);
  if (options.format == "tsv" || tabs.rows.empty() || 2 * tabs.split_rows >= tabs.rows.size()) return tabs;
  Reading commas = read_as(sample, ',', options), semicolons = read_as(sample, ';', options);
  if (2 * std::max(commas.split_rows, semicolons.split_rows) < tabs.rows.size()) return tabs;
  if (options.format == "csv" && commas.regularity() == semicolons.regularity()) {
    fail("{} can be split at commas or at semicolons; say which with --delimiter", name);
  }
  Reading best = commas.regularity() > semicolons.regularity() ? std::move(commas) : std::move(semicolons);

  if (options.format == "csv") return best;
  // Plain text has commas too, so without the name .csv there must be more to go by.
  const auto titles = best.rows.begin() + std::min(best.rows.size(), most_title_rows);
  const bool regular = best.misquoted == 0 && 10 * best.rows_of_width >= 8 * best.rows.size();
  const bool named = std::any_of(best.rows.begin(), titles, has_known_names);
  const bool asked = !options.columns.empty() || !options.languages.empty();
  return regular && (named || asked || best.counts.quoted > best.counts.unquoted) ? std::move(best) : std::move(tabs);
}

std::optional<size_t> column_number(std::string_view text) {
  size_t number = 0;
  const auto [end, code] = std::from_chars(text.data(), text.data() + text.size(), number);
  return code == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

bool has_letter(std::string_view cell) {
  const auto is_letter = [](char byte) { return (byte & 0x80) != 0 || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'); };
  return std::any_of(cell.begin(), cell.end(), is_letter);
}

class LayoutFinder {
 public:
  LayoutFinder(const Reading& reading, const std::string& name, const RecordOptions& options)
      : reading_(reading), name_(name), options_(options), width_(reading.width) {
    find_header();
    if (header_ != nullptr) width_ = std::max(width_, header_->cells.size());
  }

  TableLayout layout() {
    if (reading_.dialect.delimiter == '\t' && reading_.dialect.quoted && options_.quotes == "auto") {
      assume("{} has quoted cells, as a spreadsheet writes them (see --quotes)", name_);
    }
    TableLayout found{reading_.dialect, width_, choose_columns()};
    if (found.columns[0] == found.columns[1])
      fail("both sides are column {} of {}; give --columns two different ones", found.columns[0] + 1, name_);
    found.width = std::max({width_, found.columns[0] + 1, found.columns[1] + 1});
    if (header_ != nullptr) {
      found.lines_to_skip = header_->last_line;
      found.header = {std::string((*header_)[found.columns[0]]), std::string((*header_)[found.columns[1]])};
      assume("{} line {} is a header: the source is {} and the target {} (see --header, --columns)", name_,
             header_->last_line, quote(found.header[0]), quote(found.header[1]));
    }
    found.assumptions = assumptions_;
    return found;
  }

 private:
  template <class... Args>
  void assume(fmt::format_string<Args...> format, Args&&... args) {
    assumptions_.push_back(fmt::format(format, std::forward<Args>(args)...));
  }

  // The first column, other than `taken`, that the user's name or language picks in this row.
  std::optional<size_t> asked_column(const Row& row, size_t side, std::optional<size_t> taken = {}) const {
    const bool by_language = options_.columns.empty();
    const std::string& wanted = by_language ? options_.languages[side] : options_.columns[side];
    if (const std::optional<size_t> number = column_number(wanted); number && !by_language) return *number - 1;
    for (const bool exact : {true, false}) {
      for (size_t column = 0; column < row.cells.size(); ++column) {
        const bool fits =
            exact ? is_same_column_name(row[column], wanted) : by_language && names_language(row[column], wanted);
        if (fits && column != taken) return column;
      }
    }
    return std::nullopt;
  }

  bool asks_by_name() const {
    if (options_.columns.empty()) return !options_.languages.empty();
    return !column_number(options_.columns[0]) || !column_number(options_.columns[1]);
  }

  size_t rows_with_letters(size_t column, const Row* after) const {
    const Row* const end = reading_.rows.data() + reading_.rows.size();
    return std::count_if(after == nullptr ? reading_.rows.data() : after + 1, end,
                         [&](const Row& row) { return has_letter(row[column]); });
  }

  bool looks_like_header(const Row& row) const {
    for (size_t column = 0; column < row.cells.size() && reading_.rows.size() > 3 && width_ > 2; ++column) {
      if (has_letter(row[column]) && rows_with_letters(column, &row) == 0) return true;  // a name above numbers
    }
    const auto is_sentence = [](const std::string& cell) {
      const std::string_view text = std::string_view(cell).substr(0, cell.find_last_not_of(' ') + 1);
      return std::count(text.begin(), text.end(), ' ') > 3 || text.ends_with('.') || text.ends_with('!') ||
             text.ends_with('?');
    };
    return reading_.dialect.delimiter != '\t' && std::none_of(row.cells.begin(), row.cells.end(), is_sentence);
  }

  // Only rows that cannot be pairs of this table may stand above a header.
  void find_header() {
    if (options_.header == "no") return;
    for (const Row& row : std::span(reading_.rows).first(std::min(reading_.rows.size(), most_title_rows))) {
      if (row.filled() < 2) continue;
      const bool named = has_known_names(row) || (asks_by_name() && asked_column(row, 0) && asked_column(row, 1));
      if (!named && (row.cells.size() < width_ || row[0].starts_with('#'))) continue;
      if (named || options_.header == "yes" || looks_like_header(row)) header_ = &row;
      return;
    }
  }

  std::string listing() const {
    const Row& row =
        header_ != nullptr ? *header_ : *std::find_if(reading_.rows.begin(), reading_.rows.end(), [&](const Row& each) {
          return each.cells.size() == reading_.width;
        });
    std::string text;
    for (size_t column = 0; column < std::min<size_t>(row.cells.size(), 12); ++column) {
      text += fmt::format("{}{} {}", column == 0 ? "" : ", ", column + 1, quote(row[column]));
    }
    return text;
  }

  std::array<size_t, 2> asked_columns() const {
    const Row none{};
    std::array<size_t, 2> columns{};
    for (size_t side = 0; side < 2; ++side) {
      const auto column = asked_column(header_ != nullptr ? *header_ : none, side,
                                       side == 0 ? std::nullopt : std::optional(columns[0]));
      if (!column || *column >= width_) {
        fail("{} has no column {}; choose with --columns from {}", name_,
             quote((options_.columns.empty() ? options_.languages : options_.columns)[side]), listing());
      }
      columns[side] = *column;
    }
    return columns;
  }

  std::vector<size_t> columns_with(ColumnRole role) const {
    std::vector<size_t> columns;
    for (size_t column = 0; header_ != nullptr && column < width_; ++column) {
      if (role_of_column((*header_)[column]) == role) columns.push_back(column);
    }
    return columns;
  }

  std::array<size_t, 2> choose_columns() {
    if (!options_.columns.empty() || !options_.languages.empty()) return asked_columns();
    const std::vector<size_t> sources = columns_with(ColumnRole::source), targets = columns_with(ColumnRole::target);
    const std::vector<size_t> languages = columns_with(ColumnRole::language);
    if (languages.size() == 2 && targets.empty()) return {languages[0], languages[1]};  // "source" is then the origin
    if (sources.size() == 1 && targets.size() == 1 && languages.size() < 2) return {sources[0], targets[0]};
    std::vector<size_t> texts;
    for (size_t column = 0; column < width_; ++column) {
      if (10 * rows_with_letters(column, header_) > reading_.rows.size()) texts.push_back(column);
    }
    if (width_ == 2 &&
        (header_ == nullptr || texts.size() != 1 || reading_.rows.size() <= 3 || has_known_names(*header_))) {
      if (texts.size() == 1 && reading_.rows.size() > 3)
        assume("warning: column {} of {} has hardly any letters", 2 - texts[0], name_);
      return {0, 1};
    }
    if (texts.size() < 2) fail("{} lacks two columns of text; choose with --columns from {}", name_, listing());
    if (texts.size() > 2 && (header_ != nullptr || texts[1] != 1)) {
      fail("{} has {} columns; choose two with --columns from {}", name_, width_, listing());
    }
    if (header_ == nullptr) {
      assume("warning: {} has {} columns, and {} and {} are taken; --columns chooses from {}", name_, width_,
             texts[0] + 1, texts[1] + 1, listing());
    }
    return {texts[0], texts[1]};
  }

  const Reading& reading_;
  const std::string& name_;
  const RecordOptions& options_;
  size_t width_;
  const Row* header_ = nullptr;
  std::vector<std::string> assumptions_;
};

}  // namespace

TableLayout find_layout(std::string_view sample, const std::string& name, const RecordOptions& options) {
  const Reading reading = choose_reading(sample, name, options);
  if (reading.width == 0) {
    // A row that has a tab may lack only its target, and an unclosed quote is reported with its line later.
    if (reading.rows.empty() || sample.find(reading.dialect.delimiter) != std::string_view::npos)
      return {reading.dialect};
    fail("{} has one column, with no tab between source and target; name two files, or say --mono or --delimiter",
         name);
  }

  return LayoutFinder(reading, name, options).layout();
}

}  // namespace nmt::text
