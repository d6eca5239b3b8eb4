#include "formats/corpus/row_parser.h"

#include "text/scan.h"

namespace nmt::formats {
namespace {

std::string_view after_spaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

}  // namespace

std::string_view RowParser::take_cell(std::string_view& line) {
  const std::string& delimiter = dialect_.delimiter;
  const size_t end = delimiter.size() == 1 ? line.find(delimiter[0]) : line.find(delimiter);
  const std::string_view cell = line.substr(0, end);
  more_cells_ = end != std::string_view::npos;
  line.remove_prefix(more_cells_ ? end + delimiter.size() : line.size());
  return cell;
}

RowParser::Outcome RowParser::add_line(std::string_view line, std::vector<std::string_view>& cells) {
  cells.clear();
  if (dialect_.quoted) {
    if (const Outcome outcome = split_quoted(line, cells); outcome != Outcome::row) return outcome;
  } else {
    for (more_cells_ = true; more_cells_;) cells.push_back(take_cell(line));
  }
  width_ = cells.size();
  while (!cells.empty() && after_spaces(cells.back()).empty()) cells.pop_back();
  return Outcome::row;
}

// Returns whether the closing quote was on this line.
bool RowParser::take_quoted_text(std::string_view& line) {
  for (;;) {
    const bool has_quote = line.find('"') != std::string_view::npos;
    text_.append(text::take_until(line, '"'));
    if (has_quote && !line.starts_with('"')) return true;
    text_.push_back(has_quote ? '"' : '\n');
    if (!has_quote) return false;
    line.remove_prefix(1);
    ++counts_.doubled_quotes;
  }
}

RowParser::Outcome RowParser::split_quoted(std::string_view line, std::vector<std::string_view>& cells) {
  if (!inside_quotes_) {
    text_.clear();
    ends_.clear();
  }
  do {
    if (!inside_quotes_ && after_spaces(line).starts_with('"')) {
      line = after_spaces(line).substr(1);
      inside_quotes_ = true;
      ++counts_.quoted;
    }
    if (inside_quotes_) {
      if (!take_quoted_text(line)) return Outcome::unfinished;
      inside_quotes_ = false;
      if (!after_spaces(take_cell(line)).empty()) return Outcome::stray_text;
    } else {
      const std::string_view cell = take_cell(line);
      counts_.unquoted += cell.find_first_not_of("0123456789.") != std::string_view::npos;
      counts_.bare_quotes += cell.find('"') != std::string_view::npos;
      text_.append(cell);
    }
    ends_.push_back(text_.size());
  } while (more_cells_);
  size_t start = 0;
  for (const size_t end : ends_) {
    cells.push_back(text_.view().substr(start, end - start));
    start = end;
  }
  return Outcome::row;
}

}  // namespace nmt::formats
