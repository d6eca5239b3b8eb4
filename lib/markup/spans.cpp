#include "markup/spans.h"

#include <unicode/uchar.h>

#include <algorithm>
#include <cctype>

#include "base/strings.h"
#include "markup/notation.h"

namespace nmt::markup {
namespace {

bool is_emoji(char32_t code) {
  return (code >= 0x1F1E6 && code <= 0x1F1FF) || (code >= 0x1F3FB && code <= 0x1F3FF) ||
         (code >= 0x2190 && u_hasBinaryProperty(static_cast<UChar32>(code), UCHAR_EXTENDED_PICTOGRAPHIC) != 0);
}

class Scanner : Cursor {
 public:
  using Cursor::Cursor;

  Span span_at(size_t i) const {
    using enum SpanKind;
    const char c = at(i), before = at(i - 1);
    if (c == '%')
      return windows_variable(i) > 0 ? Span{{i, windows_variable(i)}, variable} : Span{{i, format(i)}, printf};
    if (c == '{' || c == '}') return {{i, braces(i)}, brace};
    if (c == '$') return {{i, shell_variable(i)}, variable};
    if (c == '<') return {{i, markup(i)}, tag};
    if (c == '&') return {{i, reference(i)}, entity};
    if (c == '\x1B') return {{i, colour_code(i)}, colour};
    if (c == '\\' && among(at(i + 1), "nrt")) return {{i, i + 2}, escape};
    if (!is_ascii(c) || at(i + 1) == '\xEF' || at(i + 1) == '\xE2') {
      if (const size_t end = pictures(i); end > 0 || !is_ascii(c)) return {{i, end}, emoji};
    }
    if (!is_name(before)) {
      if (const size_t end = address(i); end > 0) return {{i, end}, url};
      if (const size_t end = mailbox(i); end > 0) return {{i, end}, email};
      if (const size_t end = file_path(i); end > 0) return {{i, end}, path};
      if (c == '-') return {{i, flag(i)}, option};
    }
    return {};
  }

  // Its sign, any flags, and one character. After a space, as in "50% of", that is the start of a word.
  size_t directive(size_t start) const {
    if (among(at(start), "{}")) return start + 1;
    const size_t end = skip(start + 1, is_digit, ",:@'#+-.* ", 16);
    if (at(end - 1) == ' ') return is_letter(at(end)) ? skip(end, is_letter) : start + 1;
    return at(end) > ' ' && is_ascii(at(end)) ? end + 1 : end;
  }

 private:
  char32_t code_at(size_t i) const { return text::character_at(text_, i); }

  size_t format(size_t start) const {
    size_t i = start + 1;
    if (at(i) == '%' || at(i) == '>') return i + 1;
    if (at(i) == '{') return braces(i);
    // Prose has "5% of" and "5 % d'eau", so a space is a flag only in a plain "% d".
    const bool after_number = is_digit(at(start - 1)) || (at(start - 1) == ' ' && is_digit(at(start - 2)));
    if (at(i) == ' ') {
      i = skip(i + 1, is_digit, ".l");
      return !after_number && among(at(i), "dif") && !is_letter(at(i + 1)) && is_ascii(at(i + 1)) ? i + 1 : 0;
    }
    if (at(i) == '(') {
      i = skip(i + 1, is_name, ".- ", longest_placeholder);
      if (at(i++) != ')') return 0;
    }
    const size_t qt_digits = start + 1 + (at(start + 1) == 'L' ? 1 : 0), qt_end = skip(qt_digits, is_digit);
    if (qt_end > qt_digits && at(qt_end) == '$') i = qt_end + 1;
    const auto skip_size = [&](size_t from) {
      if (at(from) != '*') return skip(from, is_digit);
      const size_t end = skip(from + 1, is_digit);
      return at(end) == '$' ? end + 1 : from + 1;
    };
    i = skip_size(skip(i, "-+#0'"));
    if (at(i) == '.' && (is_alphanumeric(at(i + 1)) || at(i + 1) == '*')) i = skip_size(i + 1);
    if (has(i - 1, "#@")) {  // Apple's %#@files@
      if (const size_t end = skip(i + 1, is_name); at(end) == '@') return end + 1;
    }
    if (const size_t name = at(i) == '<' ? skip(i + 1, is_small, "_") : 0; at(name) == '>' && name > i + 1) {
      const size_t letter = skip(name + 1, is_digit, ".");  // Ruby's %<amount>.2f
      if (among(at(letter), "dfs") && !is_letter(at(letter + 1))) return letter + 1;
    }
    if (has(i, "<PRI") && at(skip(i + 1, is_name)) == '>') return skip(i + 1, is_name) + 1;
    if (at(i) == '<' && i == start + 1) return markup(i) > 0 ? 0 : i + 1;  // GCC's opening quote
    if (const size_t end = skip(i, "hlLqjztI"); end > i && end <= i + 2 && is_letter(at(end))) i = end;
    if (at(start + 1) == 'L' && qt_end > qt_digits) return qt_end;
    const bool begins_word =
        is_letter(at(i)) && (is_letter(at(i + 1)) || (!is_ascii(at(i + 1)) && at(start + 1) == '-'));
    if (begins_word && (is_digit(at(start - 1)) || (after_number && at(start + 1) == '-')))
      return 0;  // "50%ig", "5 %-Hürde"
    if (is_letter(at(i)) || at(i) == '@') return i + 1;
    return qt_end > qt_digits ? qt_end : 0;
  }

  // %PATH%, and Symfony's %count%.
  size_t windows_variable(size_t start) const {
    const size_t end = skip(start + 1, is_letter, "_", longest_placeholder);
    const bool is_format = format(start) + 1 >= end || format(end) > 0;  // as in %lld%% and %sms%s
    const bool is_one = is_capital(at(start + 1)) || (end > start + 4 && !is_digit(at(start - 1)) && !is_format);
    return is_one && end > start + 3 && at(end) == '%' && !is_letter(at(end + 1)) ? end + 1 : 0;
  }

  // Words between braces are prose, unless they follow a name and a comma or colon, as in {0, number}.
  size_t braces(size_t start) const {
    const size_t doubled = at(start + 1) == at(start) ? start + 2 : 0;
    if (at(start) == '}') return doubled;
    if (has(start, "{% ") || has(start, "{%- ")) return after(start, "%}");
    const size_t name_end = skip(start + 1, is_name, ".[]", longest_placeholder);
    const bool is_fluent = at(start + 1) == ' ' && among(at(start + 2), "$-") && is_letter(at(start + 3));
    const bool may_have_spaces = doubled > 0 || is_fluent || among(at(name_end), ",:!");
    int depth = 0;
    for (size_t i = start; i < std::min(text_.size(), start + longest_placeholder) && at(i) != '\n'; ++i) {
      if (at(i) == ' ' && !may_have_spaces) break;
      depth += at(i) == '{' ? 1 : at(i) == '}' ? -1 : 0;
      if (depth == 0) return i + 1;
    }
    return doubled;
  }

  size_t shell_variable(size_t start) const {
    if (at(start + 1) == '{') return after(start, "}");
    if (has(start, "$t(")) return after(start, ")");
    const size_t name = start + (at(start + 1) == '(' ? 2 : 1), end = skip(name, is_name);
    if (end == name || is_digit(at(name))) return 0;
    if (name == start + 1 && at(end) == '$' && !is_name(at(end + 1)) && !among(at(end + 1), "{(")) return end + 1;
    return name == start + 1 ? end : at(end) == ')' ? end + 1 : 0;
  }

  size_t markup(size_t start) const {
    if (has(start, "<!--")) return far_after(start, "-->");
    size_t i = start + (among(at(start + 1), "/?!") ? 2 : 1);
    const bool numbered = is_digit(at(i));  // <0>, as React's translations have it
    if (!is_letter(at(i)) && !numbered) return 0;
    i = numbered ? skip(i, is_digit) : skip(i, is_name, ":.-");
    if (!among(at(i), numbered ? "/>" : " \t\n/>")) return 0;
    if (is_words_in_brackets(i)) return 0;
    for (char quote = 0; i < std::min(text_.size(), start + reach()); ++i) {
      if (quote != 0) {
        if (at(i) == quote) quote = 0;
      } else if (among(at(i), "\"'") && at(i - 1) == '=') {
        quote = at(i);
      } else if (among(at(i), "<>")) {
        break;
      }
    }
    return at(i) == '>' ? i + 1 : in_vain(i - start);
  }

  // After the first word of <Enter your name>. Few attributes stand without a value.
  bool is_words_in_brackets(size_t i) const {
    const size_t end = skip(i, is_letter, " '-", longest_placeholder);
    if (at(i) != ' ' || at(end) != '>') return false;
    const std::string_view words = text::trim(text::Range{i, end}.in(text_));
    return !words.empty() &&
           !lists(
               " async autofocus autoplay checked controls defer disabled download hidden html multiple novalidate"
               " nowrap open readonly required reversed selected ",
               words.substr(0, words.find(' ')));
  }

  size_t reference(size_t start) const {
    const size_t name = start + (at(start + 1) == '#' ? 2 : 1), end = skip(name, is_alphanumeric);
    return end >= start + 3 && at(end) == ';' ? end + 1 : 0;
  }

  // With the joiners, selectors, key caps and flags' letters that go with them.
  size_t pictures(size_t start) const {
    const auto modifies = [](char32_t code) {
      return code == 0xFE0F || code == 0x20E3 || (code >= 0xE0020 && code <= 0xE007F);
    };
    size_t i = start + text::character_size(at(start));
    if (!is_emoji(code_at(start)) && (is_letter(at(start)) || at(start) == ' ' || !modifies(code_at(i)))) return 0;
    while (is_emoji(code_at(i)) || modifies(code_at(i)) || (code_at(i) == 0x200D && is_emoji(code_at(i + 3))))
      i += text::character_size(at(i));
    return i;
  }

  // To the end of an address or path, less the punctuation of the sentence round it. A placeholder is its own span.
  size_t rest_of_name(size_t i, std::string_view signs) const {
    const size_t start = i;
    for (int depth = 0; i < std::min(text_.size(), start + reach()); i += text::character_size(at(i))) {
      const char c = at(i);
      const bool is_encoded = c == '%' && among(at(i + 1), "0123456789ABCDEF") && std::isxdigit(at(i + 2) & 0x7F) != 0;
      if (!is_ascii(c) ? text::script_of(code_at(i)) != text::Script::spaced : !is_name(c) && !among(c, signs)) break;
      if ((c == '%' && !is_encoded) || (c == '&' && reference(i) > 0 && !has(i, "&amp;"))) break;
      depth += c == '(' ? 1 : c == ')' ? -1 : 0;
      if (depth < 0) break;
    }
    while (i > start && among(at(i - 1), ".,;:!?(")) --i;
    return i;
  }

  size_t address(size_t start) const {
    const size_t scheme = skip(start, is_letter, "+", 16);
    const size_t host = is_letter(at(start)) && has(scheme, "://") ? scheme + 3
                        : has(start, "mailto:")                    ? start + 7
                        : has(start, "www.") || has(start, "WWW.") ? start + 4
                                                                   : 0;
    const size_t end = host == 0 ? 0 : rest_of_name(host, "-.~:/?#@!&()*+,;=%");
    return end > host ? end : 0;
  }

  size_t mailbox(size_t start) const {
    const size_t sign = skip(start, is_name, ".+-", 64);
    if (!is_name(at(start)) || at(sign) != '@' || !is_alphanumeric(at(sign + 1))) return 0;
    const size_t end = rest_of_name(sign + 1, ".-");
    return among('.', text_.substr(sign, end - sign)) ? end : 0;
  }

  // "and/or" and "km/h" are words, so a path has a root, or else ends with an extension.
  size_t file_path(size_t start) const {
    if (!is_free(start) || among(at(start - 1), "/.-")) return 0;
    if ((is_letter(at(start)) && has(start + 1, ":\\")) || (has(start, "\\\\") && is_name(at(start + 2))))
      return std::max(rest_of_name(start + 2, "\\.-~"), start + 3);
    const size_t slash = skip(start, is_name, ".-~", longest_placeholder);
    if (at(slash) != '/' || (!is_name(at(slash + 1)) && at(slash + 1) != '.')) return 0;
    const size_t end = rest_of_name(slash, "/.-~+");
    if (end <= slash + 1) return 0;
    const std::string_view root = text_.substr(start, slash - start);
    if (root.empty()) return is_digit(at(slash + 1)) || among(at(start - 1), ")]%") ? in_vain(end - start) : end;
    if (root == "~" || root == "." || root == "..") return end;
    const size_t dot = text_.substr(slash, end - slash).rfind('.');
    if (dot == std::string_view::npos || at(start) == '-') return in_vain(end - start);
    const size_t extension = slash + dot + 1;
    return is_letter(at(extension)) && !is_capital(at(extension)) && end - extension <= 5 ? end : in_vain(end - start);
  }

  // Dashes also stand between words, so an option follows a space or a bracket, and a short one has few letters.
  size_t flag(size_t start) const {
    if (!is_free(start) || among(at(start - 1), "-.)") || is_digit(at(start + 1))) return 0;
    if (at(start + 1) != '-') {
      const size_t end = skip(start + 1, is_alphanumeric);
      const bool is_apart =
          start == 0 || among(at(start - 1), " \t\n[(|`") || (among(at(start - 1), "'\"") && is_free(start - 1));
      return is_apart && end > start + 1 && end <= start + 3 && text::script_of(code_at(end)) != text::Script::spaced
                 ? end
                 : 0;
    }
    if (!is_letter(at(start + 2))) return 0;
    const size_t end = skip(start + 2, is_name, "-");
    return at(end) == '=' ? rest_of_name(end + 1, "/.,:-+~") : end;
  }

  size_t colour_code(size_t start) const {
    const size_t end = skip(start + 2, "0123456789;");
    return at(start + 1) == '[' && at(end) == 'm' ? end + 1 : 0;
  }
};

template <class SpanAt>
std::vector<Span> spans_by(std::string_view text, const SpanAt& span_at) {
  std::vector<Span> spans;
  for (size_t i = 0; i < text.size();) {
    const Span span = span_at(i);
    if (span.end > i) spans.push_back(span);
    i = span.end > i ? span.end : i + text::character_size(text[i]);
  }
  return spans;
}

}  // namespace

std::vector<Span> find_spans(std::string_view text) {
  const Scanner scanner(text);
  return spans_by(text, [&](size_t i) { return scanner.span_at(i); });
}

std::vector<Span> find_all_spans(std::string_view text, const ScanRules& rules) {
  const Scanner scanner(text);
  NotationScanner notation(text, rules.is_prose);
  return spans_by(text, [&](size_t i) {
    const Span span = scanner.span_at(i);
    const bool is_directive = among(text[i], rules.directive_signs) && (span.end <= i || !is_active(span.kind));
    return is_directive ? Span{{i, scanner.directive(i)}, SpanKind::native} : notation.span_at(i, span);
  });
}

std::string tag_name(std::string_view tag) {
  tag.remove_prefix(tag.starts_with("</") ? 2 : 1);
  return text::to_lower(tag.substr(0, tag.find_first_of(" \t\n/>")));
}

bool is_unnumbered(std::string_view format) {
  return (format.size() == 2 && format[0] == '~' && is_letter(format[1])) || format == "{}" ||
         format.starts_with("{:") || format.starts_with("{!") ||
         (format.size() > 1 && format[0] == '%' && format.find_first_of("$({") == std::string_view::npos &&
          (is_letter(format.back()) || format.back() == '@' || among('P', format)) && format.back() != '%');
}

bool is_moses_escape(std::string_view span) {
  return span.ends_with(';') &&
         std::string_view("&apos;&quot;&amp;&lt;&gt;&#124;&#91;&#93;").find(span) != std::string_view::npos;
}

}  // namespace nmt::markup
