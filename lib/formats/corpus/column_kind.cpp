#include "formats/corpus/column_kind.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <set>
#include <string>

#include "formats/corpus/column_names.h"
#include "text/unicode.h"
#include "text/words.h"

namespace nmt::formats {
namespace {

bool is_url(std::string_view word) { return word.starts_with("www.") || word.find("://") < 6; }

// Such as s1, 1.2e-1, MSG_OK, menu.open or example.org/a
bool is_id(std::string_view text) {
  const auto fits = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || std::strchr("_-+.:/#@|", byte) != nullptr;
  };
  return std::ranges::all_of(text, fits) &&
         (text.find_first_of("0123456789_") != std::string_view::npos || text.find('.') < text.find_last_not_of('.'));
}

// Such as de, DEU or zh-Hans.
bool is_code_like(std::string_view text) {
  const std::string_view main = text.substr(0, text.find('-'));
  const auto is_in = [&](char low, char high) {
    return std::ranges::all_of(main, [&](char c) { return c >= low && c <= high; });
  };
  return main.size() >= 2 && main.size() <= 3 && text.size() <= main.size() + 5 && (is_in('a', 'z') || is_in('A', 'Z'));
}

ColumnKind kind_of_text(std::string_view text) {
  if (!text::has_letter(text) || (is_url(text) && is_url(text.substr(text.rfind(' ') + 1)))) return ColumnKind::labels;
  if (text.find(' ') != std::string_view::npos) return ColumnKind::phrases;
  if (is_id(text)) return ColumnKind::labels;
  if (is_code_like(text)) return role_of_column(text) == ColumnRole::language ? ColumnKind::labels : ColumnKind::codes;
  const bool is_unspaced =
      text::script_of(text::character_at(text, 0)) >= text::Script::ideographic && text::count_characters(text) > 4;
  return is_unspaced || is_sentence(text) ? ColumnKind::phrases : ColumnKind::words;
}

}  // namespace

bool is_sentence(std::string_view cell) {
  const std::string valid = text::repair_utf8(cell);
  const std::string_view text = text::trim(valid);
  return std::ranges::count(text, ' ') > 3 ||
         std::u32string_view(U".!?。！？।؟").find(text::character_before(text, text.size())) !=
             std::u32string_view::npos;
}

ColumnKind kind_of_column(std::span<const std::string_view> cells) {
  size_t filled = 0, labels = 0, codes = 0, phrases = 0;
  for (const std::string_view cell : cells) {
    if (text::is_blank(cell)) continue;
    const std::string valid = text::repair_utf8(cell);
    // Text in another encoding has no letters to be seen, and is refused later for what it is.
    const ColumnKind kind = valid == cell ? kind_of_text(text::trim(valid)) : ColumnKind::phrases;
    ++filled;
    labels += kind == ColumnKind::labels;
    codes += kind == ColumnKind::codes;
    phrases += kind == ColumnKind::phrases;
  }
  const size_t distinct = std::set(cells.begin(), cells.end()).size();
  if (10 * filled <= cells.size()) return ColumnKind::rare;
  if (5 * labels >= 4 * filled) return ColumnKind::labels;
  const bool repeats = 4 * distinct <= filled;
  if (5 * (labels + codes) >= 4 * filled) return repeats ? ColumnKind::labels : ColumnKind::codes;
  if (2 * phrases >= filled) return repeats ? ColumnKind::words : ColumnKind::phrases;
  return repeats ? ColumnKind::codes : ColumnKind::words;
}

}  // namespace nmt::formats
