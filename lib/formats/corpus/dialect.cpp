#include "formats/corpus/dialect.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "formats/corpus/column_names.h"
#include "text/scan.h"

namespace nmt::formats {
namespace {

// The sample as one dialect reads it.
struct Trial {
  Dialect dialect;
  RowParser::Counts counts;
  size_t rows = 0, split = 0, misquoted = 0;  // `split` have two cells or more
  size_t width = 0, even = 0;                 // the commonest such number of cells, and the rows that have it
  bool has_names = false;

  Trial(std::string_view sample, const Dialect& how) : dialect(how) {
    RowParser parser(how);
    std::map<size_t, size_t> widths;
    for (std::vector<std::string_view> cells; !sample.empty() && rows < 2000;) {
      misquoted += parser.add_line(text::take_until(sample, '\n'), cells) == RowParser::Outcome::stray_text;
      rows += !cells.empty();
      if (cells.empty() || parser.width() < 2) continue;
      if (++split <= 10 && std::ranges::count_if(cells, is_known_column_name) >= 2) has_names = true;
      if (++widths[parser.width()] > even) even = widths[width = parser.width()];
    }
    counts = parser.counts();
  }

  bool splits_most() const { return 2 * split >= rows; }
  double evenness() const { return static_cast<double>(even) / static_cast<double>(rows + misquoted + 1); }
};

// In most tab-separated corpora a quote is text. A spreadsheet leaves signs that raw text does not.
Trial try_delimiter(std::string_view sample, const std::string& delimiter, const RecordOptions& options) {
  if (options.quotes != "auto") return {sample, {delimiter, options.quotes == "yes"}};
  if (delimiter != "\t") return {sample, {delimiter, delimiter != "|||"}};
  Trial raw(sample, {delimiter, false}), quoted(sample, {delimiter, true});
  const RowParser::Counts& seen = quoted.counts;
  if (quoted.misquoted > 0 || seen.bare_quotes > 0 || seen.quoted == 0 || quoted.even == 0) return raw;
  const bool mends_rows = quoted.rows - quoted.even < raw.rows - raw.even;
  return seen.doubled_quotes > 0 || mends_rows || (seen.unquoted <= quoted.width && quoted.rows >= 3) ? quoted : raw;
}

}  // namespace

Dialect find_dialect(std::string_view sample, const std::string& name, const RecordOptions& options) {
  const auto attempt = [&](const std::string& delimiter) { return try_delimiter(sample, delimiter, options); };
  if (!options.delimiter.empty()) return attempt(options.delimiter).dialect;
  if (sample.starts_with("sep=") && sample.size() > 5 && sample[5] == '\n') return attempt({sample[4]}).dialect;
  const Trial tabs = attempt("\t");
  if (options.format == Format::tsv || tabs.splits_most()) return tabs.dialect;
  if (const Trial bars = attempt("|||"); bars.splits_most()) return bars.dialect;

  const Trial commas = attempt(","), semicolons = attempt(";");
  if (2 * std::max(commas.split, semicolons.split) < std::min({tabs.rows, commas.rows, semicolons.rows}))
    return tabs.dialect;
  const Trial& best = commas.evenness() > semicolons.evenness() ? commas : semicolons;
  if (options.format == Format::csv) {
    if (commas.evenness() != semicolons.evenness()) return best.dialect;
    fail_at({name}, ambiguous_delimiter, "can be split at commas or at semicolons");
  }
  // Plain text has commas too, so without the name .csv there must be more to go by.
  const bool is_regular = best.misquoted == 0 && 10 * best.even >= 8 * best.rows;
  const bool is_likely = best.has_names || !options.columns.empty() || !options.languages.empty() ||
                         best.counts.quoted > best.counts.unquoted;
  return (is_regular && is_likely ? best : tabs).dialect;
}

}  // namespace nmt::formats
