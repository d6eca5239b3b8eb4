#include "formats/document/markdown_anchors.h"

#include <unicode/uchar.h>

#include <map>

#include "base/strings.h"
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

}  // namespace

std::vector<std::string> heading_anchors(const ParsedMarkdown& markdown) {
  using Kind = MarkdownEvent::Kind;
  using Type = MarkdownEvent::Type;
  std::vector<std::string> anchors;
  std::map<std::string, size_t> repeats;
  std::string heading;
  bool is_heading = false;
  int images = 0;
  for (const MarkdownEvent& event : markdown.events) {
    if (event.kind == Kind::block_begin) is_heading = event.type == Type::heading, heading.clear();
    if (event.type == Type::image) images += event.kind == Kind::open ? 1 : -1;
    if (!is_heading || images > 0) continue;
    if (event.kind == Kind::text) heading += event.range.in(markdown.html);
    if (event.kind == Kind::character || event.kind == Kind::code) heading += event.text;
    if (event.kind != Kind::block_end) continue;
    const std::string slug = slug_of(heading);
    std::string anchor = slug;
    while (!repeats.emplace(anchor, 0).second) anchor = slug + "-" + std::to_string(++repeats[slug]);
    anchors.push_back(std::move(anchor));
    is_heading = false;
  }
  return anchors;
}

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
