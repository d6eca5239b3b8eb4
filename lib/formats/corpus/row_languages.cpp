#include "formats/corpus/row_languages.h"

#include <algorithm>

#include "base/strings.h"
#include "formats/corpus/column_names.h"
#include "text/language.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

// The code that a cell gives, in any way; or "".
std::string stated_code(std::string_view cell) {
  return std::string(cell.size() < 20 && text::is_language_code(cell) ? cell : language_of_column(cell));
}

// en-de, en2de, en_US-de_DE or en>de.
std::array<std::string, 2> split_direction(std::string_view cell) {
  for (const std::string_view sign : {"->", ">", "|", "/", "2", "-", "_"}) {
    const size_t at = cell.find(sign);
    if (at != cell.npos && at == cell.rfind(sign))
      return {stated_code(cell.substr(0, at)), stated_code(cell.substr(at + sign.size()))};
  }
  return {};
}

bool is_wanted_language(const std::string& code, const std::string& wanted) {
  return code.empty() || text::matches_language(code, wanted) ||
         (text::main_language(wanted) == wanted && text::is_same_language(code, wanted));
}

}  // namespace

RowLanguages::RowLanguages(const Row& header, std::span<const Row* const> sample, std::vector<std::string> wanted)
    : wanted_(std::move(wanted)) {
  std::array<size_t, 2> bare{none, none};  // such as src and tgt, which count only together
  for (size_t column = 0; column < std::min(header.cells.size(), most_columns); ++column) {
    const auto has_cell = [&](const Row* row) {
      return row->line > header.line && column < row->cells.size() && !row->cells[column].empty();
    };
    const auto first = std::ranges::find_if(sample, has_cell);
    if (first == sample.end()) continue;
    const std::string_view cell = (*first)->cells[column];
    std::string name = text::to_lower(text::repair_utf8(header.cells[column]));
    std::erase_if(name, [](char byte) { return contains(" _-", byte); });
    const bool is_pair =
        lists(" lp langpair languagepair langs languages pair direction ", name.substr(name.rfind('.') + 1));
    if (is_pair && !are_stated() && std::ranges::count(split_direction(cell), "") == 0) columns_ = {column, column};
    if (stated_code(cell).empty()) continue;
    const bool says_language = contains(name, "lang") || contains(name, "locale");
    const bool is_source =
        contains(name, "source") || contains(name, "src") || contains(name, "from") || name.ends_with('1');
    const bool is_target = contains(name, "target") || contains(name, "tgt") || contains(name, "trg") ||
                           name.starts_with("to") || name.ends_with("to") || name.ends_with('2');
    if (is_source == is_target || (are_stated() && columns_[0] == columns_[1])) continue;
    if (says_language) {
      columns_[is_target] = column;
    } else if (!language_of_column(cell).empty()) {
      bare[is_target] = column;
    }
  }
  if (!are_stated() && bare[0] != none && bare[1] != none) columns_ = bare;
}

RowLanguages::Codes RowLanguages::codes_of(const Row& row) const {
  const auto cell = [&](size_t side) { return columns_[side] < row.cells.size() ? row.cells[columns_[side]] : ""; };
  return columns_[0] == columns_[1] ? split_direction(cell(0)) : Codes{stated_code(cell(0)), stated_code(cell(1))};
}

RowLanguages::Direction RowLanguages::direction_of(const Row& row) {
  if (!are_stated()) return Direction::forward;
  const Codes codes = codes_of(row);
  const auto is_missing = [&](size_t side) { return columns_[side] != none && codes[side].empty(); };
  if (wanted_.empty()) {
    if (is_missing(0) || is_missing(1)) return Direction::forward;
    wanted_ = {codes[0], codes[1]};
  }
  if (const auto found = known_.find(codes); found != known_.end()) return found->second;
  if (known_.size() == 1000) known_.clear();
  const auto runs_from = [&](size_t side) {
    return is_wanted_language(codes[side], wanted_[0]) && is_wanted_language(codes[1 - side], wanted_[1]);
  };
  return known_[codes] = runs_from(0) ? Direction::forward : runs_from(1) ? Direction::backward : Direction::other;
}

std::string RowLanguages::describe(const Row& row) const {
  const Codes codes = codes_of(row);
  return text::quote(codes[0]) + " to " + text::quote(codes[1]);
}

std::string RowLanguages::describe_wanted() const { return text::quote(wanted_[0]) + " to " + text::quote(wanted_[1]); }

}  // namespace nmt::formats
