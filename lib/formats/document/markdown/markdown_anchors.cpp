#include "formats/document/markdown/markdown_anchors.h"

#include <unicode/uchar.h>

#include <map>

#include "base/strings.h"
#include "formats/document/html/html_tokens.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

std::string slug_of(std::string_view heading) {
  const std::string lower = text::to_lower(text::trim(heading));
  std::string slug;
  for (std::string_view rest = lower; !rest.empty();) {
    const char32_t code = text::take_character(rest);
    const bool is_kept = (U_GET_GC_MASK(static_cast<UChar32>(code)) &
                          (U_GC_L_MASK | U_GC_M_MASK | U_GC_ND_MASK | U_GC_NL_MASK | U_GC_PC_MASK)) != 0;
    if (is_kept || code == ' ' || code == '-') text::append_character(is_kept ? code : '-', slug);
  }
  return slug;
}

class HeadingAnchors {
 public:
  explicit HeadingAnchors(const ParsedMarkdown& markdown) {
    using Kind = MarkdownEvent::Kind;
    using Type = MarkdownEvent::Type;
    int images = 0;
    for (const MarkdownEvent& event : markdown.events) {
      if (event.type == Type::heading) heading_ = "";
      if (event.type == Type::image) images += event.kind == Kind::open ? 1 : -1;
      if (images > 0) continue;
      if (event.kind == Kind::text) add(event.range.in(markdown.html));
      if (event.kind == Kind::character || event.kind == Kind::code) add(event.text);
      if (event.kind == Kind::html) read_html(event.range.in(markdown.html));
      if (event.kind == Kind::block_end) end_heading();
    }
  }

  std::vector<std::string> list;

 private:
  void add(std::string_view text) {
    if (heading_) *heading_ += text;
  }

  void read_html(std::string_view html) {
    while (!html.empty()) {
      const std::optional<HtmlTag> tag = html_tag_at(html, 0);
      if (tag && lists(" h1 h2 h3 h4 h5 h6 ", tag->name)) {
        end_heading();
        if (tag->kind == HtmlTag::Kind::start) heading_ = "";
      }
      const bool is_reference = html[0] == '&';
      if (!tag) add(is_reference ? take_reference(html) : std::string{html[0]});
      if (!is_reference) html.remove_prefix(tag ? tag->range.end : 1);
    }
  }

  void end_heading() {
    if (!heading_) return;
    const std::string slug = slug_of(*heading_);
    std::string anchor = slug;
    while (!repeats_.emplace(anchor, 0).second) anchor = slug + "-" + std::to_string(++repeats_[slug]);
    list.push_back(std::move(anchor));
    heading_.reset();
  }

  std::optional<std::string> heading_;  // the text so far of one that is open
  std::map<std::string, size_t> repeats_;
};

}  // namespace

std::vector<std::string> heading_anchors(const ParsedMarkdown& markdown) { return HeadingAnchors(markdown).list; }

std::string anchor_of(std::string_view address) {
  if (!address.starts_with('#')) return "";
  std::string anchor;
  for (size_t at = 1; at < address.size(); ++at) {
    const auto byte = address[at] == '%' ? to_number<uint8_t>(address.substr(at + 1, 2), 16) : std::nullopt;
    if (address[at] != '\\') anchor += byte ? static_cast<char>(*byte) : address[at];
    if (byte) at += 2;
  }
  return text::to_lower(text::repair_utf8(anchor));
}

}  // namespace nmt::formats
