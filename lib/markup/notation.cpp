#include "markup/notation.h"

#include "base/strings.h"

namespace nmt::markup {
namespace {

Span notation(size_t begin, size_t end, Role role = Role::value) { return {{begin, end}, SpanKind::notation, role}; }

}  // namespace

Span NotationScanner::span_at(size_t i, const Span& basic) {
  while (!closers_.empty() && closers_.back().begin < i) closers_.pop_back();
  if (!closers_.empty() && closers_.back().begin == i) {
    const size_t end = closers_.back().end;
    closers_.pop_back();
    return notation(i, end, Role::close);
  }
  if (basic.end > i && basic.kind == SpanKind::tag) {
    const size_t end = verbatim_element(basic);
    const bool is_block = lists(" style script pre ", tag_name(basic.in(text_)));
    return end > 0 ? notation(i, end, is_block ? Role::boundary : Role::value) : basic;
  }
  if (basic.end > i) return basic;
  if (const Span span = is_prose_ ? Span() : markup_at(i); span.end > i) return span;
  if (!is_free(i) || !is_name(at(i))) return {};
  return notation(i, std::max(shortcut(i), identifier(i)));
}

Span NotationScanner::markup_at(size_t i) {
  if (const size_t end = i == 0 ? line_start() : 0; end > 0) return notation(0, end, Role::boundary);
  switch (at(i)) {
    case '`': return backticks(i);
    case '[':
    case '!': return brackets(i);
    case '*':
    case '~': return emphasis(i);
    case '&': return at(i + 1) == '&' ? notation(i, i + 2) : Span();
    case '(':  // the accelerator of a script that has no such letter: (&F)
      return among(at(i + 1), "&_~") && is_alphanumeric(at(i + 2)) && at(i + 3) == ')'
                 ? notation(i, i + 4, Role::marker)
                 : Span();
    case '<': {  // <your name>
      const size_t end = skip(i + 1, is_letter, " '-", longest_placeholder);
      return is_letter(at(i + 1)) && at(end) == '>' && is_letter(at(end - 1)) ? pair_up_to(i, i + 1, end, end + 1)
                                                                              : Span();
    }
    case ':': {  // a role of reStructuredText, :ref:`intro`; or a parameter of Laravel, :name
      const size_t name = skip(i + 1, is_small, "_:", 32);
      if (!is_small(at(i + 1)) || (i > 0 && !among(at(i - 1), " (\"'"))) return {};
      if (at(name) == '`') return notation(i, after(name + 1, "`"));
      const size_t end = skip(i + 1, is_name);
      return end > i + 2 && at(end) != ':' && (i > 0 || at(end) == ' ') ? notation(i, end) : Span();
    }
    default: return {};
  }
}

// The opener of a pair, unless that is unfinished or would cross one that is open.
Span NotationScanner::pair_up_to(size_t begin, size_t inside, size_t outside, size_t end) {
  if (outside <= inside || end <= outside || (!closers_.empty() && closers_.back().begin < end)) return {};
  closers_.push_back({outside, end});
  return notation(begin, inside, Role::open);
}

size_t NotationScanner::verbatim_element(const Span& tag) const {
  const std::string_view own = tag.in(text_);
  if (own.starts_with("</") || own.ends_with("/>")) return 0;
  const std::string name = tag_name(own);
  if (!lists(" code kbd samp var tt pre style script ", name) && !contains(own, "notranslate") &&
      !contains(own, "translate=\"no\"") && !contains(own, "translate='no'") && !contains(own, "translate=no"))
    return 0;
  const std::string_view rest = text_.substr(0, tag.end + reach());
  int depth = 1;
  for (size_t i = tag.end; (i = rest.find('<', i)) != std::string_view::npos; ++i) {
    if (tag_name(text::Range{i, skip(i + 1, is_name, "/:.-", name.size() + 2)}.in(text_)) != name) continue;
    depth += at(i + 1) == '/' ? -1 : 1;
    if (depth == 0) return after(i, ">") > 0 ? after(i, ">") : in_vain(i - tag.end);
  }
  return in_vain(rest.size() - tag.end);
}

// The signs of a Markdown heading, quotation or list item.
size_t NotationScanner::line_start() const {
  for (size_t i = 0;;) {
    const size_t signs = at(i) == '#' && at(i + 1) == '#' ? skip(i, "#") : among(at(i), ">-*+") ? i + 1 : i;
    const bool is_box = i > 0 && at(i) == '[' && among(at(i + 1), " xX") && at(i + 2) == ']';
    const size_t end = is_box ? i + 3 : signs;
    if (end == i || at(end) != ' ') return i;
    i = end + 1;
  }
}

// GNU's quotation marks, as in `a' or `b', are no pair of backticks.
Span NotationScanner::backticks(size_t start) {
  if (!is_free(start) || at(start - 1) == '`') return {};
  const size_t inside = skip(start, "`");
  const size_t end = after(inside, text::Range{start, inside}.in(text_)), outside = end - (inside - start);
  if (end == 0 || among(at(outside - 1), " ([") || is_alphanumeric(at(end)) ||
      (inside == start + 1 && contains(text::Range{inside, outside}.in(text_), "' ")))
    return {};
  // A link of reStructuredText: `the guide <https://example.org>`_
  const size_t target = text::Range{inside, outside}.in(text_).rfind(" <");
  if (at(end) == '_' && at(outside - 1) == '>' && target != std::string_view::npos)
    return pair_up_to(start, inside, inside + target, skip(end, "_"));
  return notation(start, skip(end, "_"));
}

// BBCode, or a link or picture of Markdown.
Span NotationScanner::brackets(size_t start) {
  const size_t inside = start + (at(start) == '!' ? 2 : 1), close = after(inside, "]");
  if (at(inside - 1) != '[' || close == 0) return {};
  if (at(close) == '(' && !contains(text::Range{inside, close}.in(text_), '[')) {
    const size_t end = far_after(close, ")");
    if (end == 0 || (contains(text::Range{close, end}.in(text_), ' ') && at(end - 2) != '"')) return {};
    return pair_up_to(start, inside, close - 1, end);
  }
  const size_t name_end = skip(inside, is_letter);
  if (inside != start + 1 || name_end == inside || !among(at(name_end), "]= ")) return {};
  const std::string closer = "[/" + std::string(text::Range{inside, name_end}.in(text_)) + "]";
  const size_t end = far_after(close, closer);
  if (end > 0 && lists(" [/code] [/img] [/kbd] ", text::to_lower(closer))) return notation(start, end);
  return end > 0 ? pair_up_to(start, close, end - closer.size(), end) : Span();
}

// **strong** and ~~struck out~~. One star is too often something else.
Span NotationScanner::emphasis(size_t start) {
  if (!is_free(start) || at(start - 1) == at(start)) return {};
  const size_t inside = skip(start, text_.substr(start, 1));
  if (inside < start + 2 || inside > start + 3 || at(inside) == ' ') return {};
  const size_t end = after(inside, text::Range{start, inside}.in(text_)), outside = end - (inside - start);
  return end > 0 && at(outside - 1) != ' ' ? pair_up_to(start, inside, outside, end) : Span();
}

// Ctrl+Shift+S
size_t NotationScanner::shortcut(size_t start) const {
  if (!among(at(start), "CASMOW")) return 0;
  size_t key = start;
  for (size_t end = 0; at(end = skip(key, is_letter, "", 8)) == '+' && at(end + 1) > ' '; key = end + 1) {
    if (!lists(" ctrl control alt shift cmd command meta super option win ",
               text::to_lower(text::Range{key, end}.in(text_))))
      break;
  }
  return key == start ? 0 : std::max(skip(key, is_alphanumeric), key + text::character_size(at(key)));
}

// max_size, __init__, firstName, open(), os.path.join() and notes.txt. A brand such as iPhone is a word.
size_t NotationScanner::identifier(size_t start) const {
  size_t end = skip(start, is_name, "", longest_placeholder), last = start;
  while (at(end) == '.' && is_letter(at(end + 1)) && end < start + longest_placeholder)
    end = skip(last = end + 1, is_name, "", longest_placeholder);
  if (text::is_in_word(text::character_at(text_, end))) return 0;
  if (has(end, "()") && !is_digit(at(start))) return end + 2;
  const std::string_view name = text::Range{start, end}.in(text_);
  const size_t small_end = skip(start, is_small);
  const bool is_snake = contains(strip_front(strip_back(name, "_"), "_"), '_') ||
                        (name.size() > 4 && name.starts_with("__") && name.ends_with("__"));
  const bool is_camel = small_end > start + 1 && is_capital(at(small_end)) && is_small(at(small_end + 1));
  constexpr std::string_view endings =
      " bak bat cfg conf cpp css csv dll doc docx exe gif gz htm html ini jar java jpeg jpg js json lock log md mo pdf"
      " php png po pot pptx py rb rs sh sql svg tar toml ts tsv txt xls xlsx xml yaml yml zip ";
  const bool is_file = last > start && lists(endings, text::Range{last, end}.in(text_));
  return (is_snake || is_camel || is_file) && std::ranges::any_of(name, is_letter) ? end : 0;
}

}  // namespace nmt::markup
