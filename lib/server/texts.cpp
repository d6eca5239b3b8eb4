#include "server/texts.h"

#include "base/strings.h"
#include "formats/document/document.h"
#include "formats/document/marked_text.h"
#include "formats/xml/xml_tree.h"
#include "markup/message.h"
#include "server/client_file.h"
#include "text/damage.h"
#include "text/unicode.h"

namespace nmt::server {
namespace {

using markup::Role;
using Results = std::span<const translate::Result>;

markup::Segment plain_segment(std::string_view text) {
  markup::Segment segment;
  for (size_t at = 0; (at = text.find("[X")) != std::string_view::npos;) {
    const size_t digits = std::min(text.find_first_not_of("0123456789", at + 2), text.size());
    const bool is_placeholder = digits > at + 2 && text.substr(digits).starts_with("X]");
    segment.text += text.substr(0, is_placeholder ? at : digits);
    if (is_placeholder) segment.add_code(text::Range{at, digits + 2}.in(text), Role::value);
    text.remove_prefix(is_placeholder ? digits + 2 : digits);
  }
  segment.text += text;
  markup::find_codes(segment);
  return segment;
}

// Where each tag that opens a pair is closed, by its place among the codes.
std::vector<size_t> closers_of(const markup::Segment& segment) {
  std::vector<size_t> closers(segment.codes.size());
  for (size_t i = 0; i < closers.size(); ++i) {
    if (segment.codes[i].role == Role::close) closers[segment.codes[i].pair] = i;
  }
  return closers;
}

}  // namespace

Text whole_text(std::string_view text) {
  return {{plain_segment(text)}, [](Results results) { return results[0].segment.text; }};
}

Text lines_of(std::string_view text) {
  if (contains(text, '\n') && markup::mentions_choice(text)) {
    if (Text whole = whole_text(text); markup::Message::is_one(whole.segments[0])) return whole;
  }
  Text lines{.join = [](Results results) {
    std::string all;
    for (const translate::Result& result : results)
      (all += &result == results.data() ? "" : "\n") += result.segment.text;
    return all;
  }};
  for (size_t at = 0, end = 0; at <= text.size(); at = end + 1) {
    end = std::min(text.find('\n', at), text.size());
    lines.segments.push_back(plain_segment(text.substr(at, end - at)));
  }
  return lines;
}

// The scanner of plain text pairs the tags, and takes those of a fragment that is not well-formed as they come.
Text xml_text(std::string_view xml, const std::set<std::string>& ignored) {
  const markup::Segment scanned = markup::scan(xml, {.is_prose = true});
  const std::vector<size_t> closers = closers_of(scanned);
  const auto marked = std::make_shared<formats::MarkedText>();
  size_t done = 0;
  for (size_t i = 0; i < scanned.codes.size(); ++i) {
    text::Range range = scanned.codes[i].range;
    Role role = scanned.codes[i].role;
    const std::string_view spelling = range.in(xml);
    const bool is_entity = scanned.codes[i].syntax == markup::SpanKind::entity;
    if (is_entity ? text::unescape(spelling) != spelling : !contains(spelling, '<')) continue;
    if (role == Role::open) {
      const text::Range closer = scanned.codes[closers[i]].range;
      if (closer.begin == range.end || ignored.contains(markup::tag_name(spelling)))
        range.end = closer.end, role = Role::single, i = closers[i];
    }
    marked->add_text(text::unescape(text::Range{done, range.begin}.in(xml)));
    marked->add_code(range.in(xml), role);
    done = range.end;
  }
  marked->add_text(text::unescape(xml.substr(done)));
  marked->scan();
  return {{marked->segment()}, [marked](Results results) {
            std::string all;
            for (const auto& [text, code] : marked->parts_of(results[0].segment))
              all += code ? std::string(text) : formats::escape_xml(text);
            return all;
          }};
}

// The mark says that it is UTF-8, whatever the page itself declares.
Text html_text(std::string_view html) {
  const std::shared_ptr<formats::Document> page =
      read_as_file(std::string(text::byte_order_mark).append(html), "the text",
                   [](const std::string& path) { return formats::open_document(path, formats::Format::html); });
  Text text{.join = [page](Results results) {
    for (size_t unit = 0; unit < results.size(); ++unit) {
      if (!results[unit].has_failed()) page->fill(unit, {&results[unit].segment, 1});
    }
    return page->finish().substr(text::byte_order_mark.size());
  }};
  for (const formats::Document::Unit& unit : page->units()) text.segments.push_back(unit.sources[0]);
  return text;
}

}  // namespace nmt::server
