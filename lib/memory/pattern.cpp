#include "memory/pattern.h"

#include <algorithm>
#include <utility>

#include "text/unicode.h"

namespace nmt::memory {

using markup::Role;

Pattern::Pattern(const markup::Segment& whole) : segment(whole) {
  const std::string_view text = segment.text;
  key.reserve(text.size());
  bool has_gap = false;
  const auto add = [&](std::string_view part) {
    if (std::exchange(has_gap, false) && !key.empty()) key += ' ';
    key += part;
  };
  auto code = segment.codes.begin();
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    // An entity is a character, and the choices of a message are part of what is translated.
    while (code != segment.codes.end() &&
           (code->syntax == markup::SpanKind::entity || code->syntax == markup::SpanKind::skeleton))
      ++code;
    const size_t limit = code != segment.codes.end() ? code->range.begin : text.size();
    if (at == limit) {
      const bool is_value = code->role == Role::value || code->role == Role::single;
      slots.push_back({code->range, is_value ? Slot::Kind::value : Slot::Kind::tag, key.size(), &*code});
      if (is_value) add({&value_sign, 1});
      has_gap = has_gap || code->role == Role::line_break || code->role == Role::boundary;
      end = (code++)->range.end;
    } else if (text::is_ascii_digit(text[at])) {
      end = std::min(text.find_first_not_of("0123456789", at), limit);
      const bool is_number =
          !text::is_in_word(text::character_before(text, at)) && !text::is_in_word(text::character_at(text, end));
      if (is_number) slots.push_back({{at, end}, Slot::Kind::number, key.size()});
      add(is_number ? std::string_view(&number_sign, 1) : text.substr(at, end - at));
    } else {
      end = at + text::character_size(text[at]);
      const bool is_visible_ascii = text[at] > ' ' && text[at] < '\x7F';
      const char32_t character = is_visible_ascii ? text[at] : text::character_at(text, at);
      if (!is_visible_ascii && (text::is_control(character) || text::is_space(character))) {
        has_gap = true;
      } else if (is_visible_ascii || !text::is_invisible(character)) {
        add(text.substr(at, end - at));
      }
    }
  }
}

std::vector<std::string_view> digit_runs(std::string_view text) {
  constexpr std::string_view digits = "0123456789";
  std::vector<std::string_view> runs;
  for (size_t at = 0; (at = text.find_first_of(digits, at)) != std::string_view::npos; at += runs.back().size())
    runs.push_back(text.substr(at, text.find_first_not_of(digits, at) - at));
  return runs;
}

bool has_digits(std::string_view text, std::string_view run) { return std::ranges::count(digit_runs(text), run) > 0; }

}  // namespace nmt::memory
