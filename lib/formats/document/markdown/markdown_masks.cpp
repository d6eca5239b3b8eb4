#include "formats/document/markdown/markdown_masks.h"

#include <algorithm>

#include "base/strings.h"
#include "formats/document/html/html_tokens.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

// Each matcher gives the size of the code that the text begins with, or 0.
struct MarkdownExtensions {
  static constexpr size_t longest = 4096;

  std::string_view rest;
  char32_t before;

  // Of one that ends before another begins, and has none of the `others` inside.
  size_t enclosed(std::string_view opener, std::string_view closer, std::string_view others) const {
    if (!rest.starts_with(opener)) return 0;
    for (size_t at = opener.size(); at < std::min(rest.size(), longest); ++at) {
      if (rest.substr(at).starts_with(closer)) return at > opener.size() ? at + closer.size() : 0;
      if (rest.substr(at).starts_with(opener) || contains(others, rest[at])) break;
    }
    return 0;
  }
  char32_t after(size_t size) const { return text::character_at(rest, size); }

  size_t footnote() const { return enclosed("[^", "]", " \t\r\n["); }
  size_t attributes() const { return std::max(enclosed("{#", "}", "\r\n"), enclosed("{:", "}", "\r\n")); }
  size_t alert() const { return before == ' ' || before == '>' ? enclosed("[!", "]", " \r\n[") : 0; }
  // Of a term on the line before.
  size_t definition() const { return before == '\n' && rest.starts_with(": ") ? 2 : 0; }
  // The line that begins or ends a box, such as ":::tip" or "!!! note".
  size_t admonition() const {
    const bool is_one =
        (rest.starts_with(":::") || rest.starts_with("!!! ")) && (before == 0 || text::is_space(before));
    return is_one ? std::min(rest.substr(0, longest).find_first_of("\r\n|"), std::min(rest.size(), longest)) : 0;
  }
  size_t wiki_link() const {
    const size_t size = enclosed("[[", "]]", "\r\n[");
    return after(size) == '(' || after(size) == '[' ? 0 : size;
  }
  // "$5 or $10" is none.
  size_t formula() const {
    if (rest.starts_with("$$")) return enclosed("$$", "$$", "");
    const size_t size = enclosed("$", "$", "\r\n");
    const bool is_tight =
        size > 0 && rest[1] != ' ' && !contains(" \\", rest[size - 2]) && !contains(rest.substr(0, size), " | ");
    return is_tight && !text::is_in_word(before) && !text::is_in_word(after(size)) ? size : 0;
  }
  size_t emoji() const {
    const size_t end = rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_+-", 1);
    const bool is_one =
        rest[0] == ':' && end != std::string_view::npos && rest[end] == ':' && text::has_letter(rest.substr(0, end));
    return is_one && before != ':' && before != ']' && !text::is_in_word(before) && !text::is_in_word(after(end + 1))
               ? end + 1
               : 0;
  }
  // Jekyll's block of code.
  size_t highlighted() const { return enclosed("{% highlight", "{% endhighlight %}", ""); }
};

// Signs in two code spans, or in two paragraphs, are no pair.
bool is_within_paragraph(std::string_view code) {
  return !contains(code, '`') && !contains(code, "~~~") && !contains(code, "\n\n") && !contains(code, "\n\r\n");
}

std::optional<markup::InlineCode> markdown_extension_at(std::string_view markdown, size_t at) {
  using markup::Role;
  const MarkdownExtensions match{markdown.substr(at), text::character_before(markdown, at)};
  if (const size_t size = match.highlighted(); size > 0 && !contains(match.rest.substr(0, size), "```"))
    return markup::InlineCode{{at, at + size}, Role::boundary};
  std::optional<markup::InlineCode> code = template_at(markdown, at);
  if (const size_t size = std::max({match.attributes(), match.alert(), match.definition(), match.admonition()});
      !code && size > 0)
    code = {{at, at + size}, Role::boundary};
  if (const size_t size = match.footnote(); size > 0) code = {{at, at + size}, Role::marker};
  if (const size_t size = std::max({match.wiki_link(), match.formula(), match.emoji()}); !code && size > 0)
    code = {{at, at + size}, Role::value};
  return code && is_within_paragraph(code->range.in(markdown)) ? code : std::nullopt;
}

}  // namespace

MaskedMarkdown mask_markdown(std::string_view markdown, size_t begin) {
  MaskedMarkdown masked{std::string(begin, '\n').append(markdown.substr(begin))};
  for (size_t at = begin; (at = markdown.find_first_of("\\[{$:!<", at)) != std::string_view::npos; ++at) {
    if (markdown[at] == '\\') {
      ++at;
      continue;
    }
    // Since CommonMark 0.31 a comment may have two hyphens inside, but not for older releases of md4c.
    if (const size_t size = MarkdownExtensions{markdown.substr(at)}.enclosed("<!--", "-->", "`\n"); size > 0)
      std::replace(&masked.text[at + 4], &masked.text[at + size - 3], '-', 'x');
    std::optional<markup::InlineCode> code = markdown_extension_at(markdown, at);
    if (!code) continue;
    text::Range& range = code->range;
    if (code->role == markup::Role::marker && (at == 0 || markdown[at - 1] == '\n') &&
        markdown.substr(range.end).starts_with(':')) {
      masked.text.replace(at, 4, "-   ");
      *code = {{at + 4, range.end + 1}, markup::Role::boundary};
    }
    masked.text.replace(range.begin, range.size(), range.size(), 'x');
    masked.text[range.begin] = '{', masked.text[range.end - 1] = '}';
    masked.codes.push_back(*code);
    at = range.end - 1;
  }
  return masked;
}

}  // namespace nmt::formats
