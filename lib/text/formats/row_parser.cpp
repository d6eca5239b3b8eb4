#include "text/formats/row_parser.h"

#include "text/scan.h"

namespace nmt::text {
namespace {

std::string_view after_spaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

}  // namespace

RowParser::Outcome RowParser::add_line(std::string_view line) {
  cells_.clear();
  if (dialect_.quoted) {
    if (const Outcome outcome = split_quoted(line); outcome != Outcome::row) return outcome;
  } else {
    while (!line.empty()) cells_.push_back(take_until(line, dialect_.delimiter));
  }
  while (!cells_.empty() && after_spaces(cells_.back()).empty()) cells_.pop_back();
  return Outcome::row;
}

// Returns whether the closing quote was on this line.
bool RowParser::take_quoted_text(std::string_view& line) {
  for (;;) {
    const bool has_quote = line.find('"') != std::string_view::npos;
    text_.append(take_until(line, '"'));
    if (has_quote && !line.starts_with('"')) return true;
    text_.push_back(has_quote ? '"' : '\n');
    if (!has_quote) return false;
    line.remove_prefix(1);
    ++counts_.doubled_quotes;
  }
}

RowParser::Outcome RowParser::split_quoted(std::string_view line) {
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
      if (!after_spaces(take_until(line, dialect_.delimiter)).empty()) return Outcome::stray_text;
    } else {
      const std::string_view cell = take_until(line, dialect_.delimiter);
      counts_.unquoted += cell.find_first_not_of("0123456789.") != std::string_view::npos;
      counts_.bare_quotes += cell.find('"') != std::string_view::npos;
      text_.append(cell);
    }
    ends_.push_back(text_.size());
  } while (!line.empty());
  size_t start = 0;
  for (const size_t end : ends_) {
    cells_.push_back(text_.view().substr(start, end - start));
    start = end;
  }
  return Outcome::row;
}

}  // namespace nmt::text
