#include "formats/document/html/html_tokens.h"

#include <gumbo.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/strings.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

constexpr std::string_view html_spaces = " \t\n\r\f", html_name_ends = " \t\n\r\f/>";

bool is_html_letter(char byte) { return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'; }

// Of any bytes, as a page's charset is looked for before it is known.
std::string html_lower(std::string_view bytes) {
  std::string lower(bytes);
  for (char& byte : lower) byte = is_html_letter(byte) ? static_cast<char>(byte | 0x20) : byte;
  return lower;
}

// Each place that it gives is at most the end of the text.
struct HtmlLexer {
  std::string_view html;

  char byte(size_t at) const { return at < html.size() ? html[at] : '\0'; }
  size_t skip(size_t at, std::string_view set) const { return std::min(html.find_first_not_of(set, at), html.size()); }
  size_t after(size_t at, std::string_view end) const {
    return std::min(html.find(end, at), html.size() - std::min(html.size(), end.size())) + end.size();
  }
  // A template's own quotes and brackets do not count.
  size_t until(size_t at, std::string_view set) const {
    while (at < html.size() && !contains(set, html[at])) {
      const std::optional<markup::InlineCode> code = template_at(html, at);
      at = code ? code->range.end : at + 1;
    }
    return at;
  }

  size_t end_of_comment(size_t start) const {
    for (size_t at = html.find('>', start); at != std::string_view::npos; at = html.find('>', at + 1)) {
      const std::string_view comment = html.substr(start, at - start);
      if (comment.ends_with("--") || comment.substr(4).ends_with("--!")) return at + 1;
    }
    return html.size();
  }

  // Returns its end.
  size_t add_attribute(size_t start, HtmlTag& tag) const {
    const size_t name_end = until(start + (html[start] == '=' ? 1 : 0), " \t\n\r\f/>=");
    HtmlAttribute& attribute = tag.attributes.emplace_back(
        HtmlAttribute{html_lower(html.substr(start, name_end - start)), {name_end, name_end}});
    const size_t sign = skip(name_end, html_spaces);
    if (byte(sign) != '=') return name_end;
    const size_t first = skip(sign + 1, html_spaces);
    attribute.is_quoted = byte(first) == '"' || byte(first) == '\'';
    attribute.value = attribute.is_quoted ? text::Range{first + 1, until(first + 1, html.substr(first, 1))}
                                          : text::Range{first, until(first, " \t\n\r\f>")};
    return std::min(attribute.value.end + (attribute.is_quoted ? 1 : 0), html.size());
  }

  HtmlTag tag(size_t start, HtmlTag::Kind kind) const {
    const size_t name = start + (kind == HtmlTag::Kind::end ? 2 : 1);
    size_t at = until(name, html_name_ends);
    HtmlTag tag{kind, {start}, html_lower(html.substr(name, at - name))};
    while (at < html.size() && html[at] != '>') {
      tag.closes_itself = html[at] == '/';
      at = contains(html_name_ends, html[at]) ? at + 1 : add_attribute(at, tag);
    }
    if (at == html.size()) return {.range = {start, at}};
    tag.range.end = at + 1;
    return tag;
  }

  bool has_tag(size_t at, const std::string& beginning) const {
    return html_lower(html.substr(at, beginning.size())) == beginning &&
           contains(html_name_ends, byte(at + beginning.size()));
  }
};

// Whether a template steers what is shown, so that no words may move past it.
bool is_template_statement(std::string_view code) {
  if (code.starts_with("{{")) {
    const std::string_view inside = strip_front(code, "{-~ ");
    return contains("#/^!", inside[0]) ||
           lists(" if else end range with define block ", inside.substr(0, inside.find_first_of(" }-~")));
  }
  return code[0] != '$' && code[2] != '=' && !code.starts_with("<?php echo");
}

}  // namespace

const HtmlAttribute* HtmlTag::attribute(std::string_view wanted) const {
  const auto found = std::ranges::find(attributes, wanted, &HtmlAttribute::name);
  return found != attributes.end() ? &*found : nullptr;
}

std::string HtmlTag::keyword(std::string_view wanted, std::string_view html) const {
  const HtmlAttribute* found = attribute(wanted);
  return found != nullptr ? html_lower(strip_back(strip_front(found->value.in(html), html_spaces), html_spaces)) : "";
}

std::optional<HtmlTag> html_tag_at(std::string_view html, size_t at) {
  const HtmlLexer lexer{html};
  const char second = lexer.byte(at + 1);
  if (lexer.byte(at) != '<') return std::nullopt;
  if (is_html_letter(second)) return lexer.tag(at, HtmlTag::Kind::start);
  if (second == '/' && is_html_letter(lexer.byte(at + 2))) return lexer.tag(at, HtmlTag::Kind::end);
  if (!contains("!?/", second)) return std::nullopt;
  const std::string_view rest = html.substr(at);
  if (rest.starts_with("<!--")) return HtmlTag{.range = {at, lexer.end_of_comment(at)}};
  return HtmlTag{.range = {at, lexer.after(at, rest.starts_with("<![CDATA[") ? "]]>" : ">")},
                 .name = html_lower(rest.substr(0, 9)) == "<!doctype" ? "!doctype" : ""};
}

// Within a script's comment, an end tag belongs to any script that was begun there.
size_t end_of_raw_text(std::string_view html, size_t at, const std::string& name) {
  const HtmlLexer lexer{html};
  bool is_commented = false, is_nested = false;
  for (; (at = html.find_first_of("<>", at)) != std::string_view::npos; ++at) {
    if (html[at] == '>') {
      if (html.substr(0, at).ends_with("--")) is_commented = is_nested = false;
    } else if (lexer.has_tag(at, "</" + name)) {
      if (!std::exchange(is_nested, false)) return at;
    } else if (name == "script") {
      is_commented = is_commented || html.substr(at).starts_with("<!--");
      is_nested = is_nested || (is_commented && lexer.has_tag(at, "<script"));
    }
  }
  return html.size();
}

// The search ends where the next one begins, which keeps it linear.
std::optional<markup::InlineCode> template_at(std::string_view html, size_t at) {
  constexpr size_t longest_in_braces = 2048;
  static constexpr auto delimiters = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"{{", "}}"}, {"{%", "%}"}, {"{#", "#}"}, {"${", "}"}, {"<%", "%>"}, {"<?", "?>"}});
  for (const auto& [opener, closer] : delimiters) {
    if (html[at] != opener[0] || html.substr(at, 2) != opener) continue;
    std::string_view rest = html.substr(at, opener[0] == '<' ? std::string_view::npos : longest_in_braces);
    rest = rest.substr(0, rest.find(opener, 2));
    size_t size = rest.find(closer, 2);
    if (size == std::string_view::npos) break;
    size += closer.size();
    if (rest.starts_with("{{{") && rest.substr(size).starts_with('}')) ++size;
    const bool is_statement = is_template_statement(rest.substr(0, size));
    return markup::InlineCode{{at, at + size}, is_statement ? markup::Role::boundary : markup::Role::value};
  }
  return std::nullopt;
}

std::string take_reference(std::string_view& html, bool is_in_attribute) {
  constexpr size_t longest_name = 40;
  size_t size = html.starts_with("&#") ? 2 : 1;
  const size_t most = std::min(html.size(), size == 2 ? size_t{9} : longest_name);  // Gumbo overflows on long numbers
  while (size < most && (is_html_letter(html[size]) || text::is_ascii_digit(html[size]))) ++size;
  if (size < html.size() && contains(";=", html[size])) ++size;
  const std::string reference(html.substr(0, size)),
      page = is_in_attribute ? "<body title=\"x" + reference + "\">" : "x" + reference;
  html.remove_prefix(size);
  GumboOutput* const output = gumbo_parse(page.c_str());
  const GumboElement& body = static_cast<GumboNode*>(output->root->v.element.children.data[1])->v.element;
  const std::string characters = is_in_attribute ? static_cast<GumboAttribute*>(body.attributes.data[0])->value
                                                 : static_cast<GumboNode*>(body.children.data[0])->v.text.text;
  gumbo_destroy_output(&kGumboDefaultOptions, output);
  return text::repair_utf8(characters.substr(1));
}

}  // namespace nmt::formats
