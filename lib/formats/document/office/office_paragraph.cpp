#include "formats/document/office/office_paragraph.h"

#include <fmt/format.h>

#include "text/unicode.h"

namespace nmt::formats::office {
namespace {

using markup::Role;

// The last of the words that follow in the same format, with nothing between them that ends a sentence.
size_t end_of_stretch(std::span<const Item> items, size_t first) {
  size_t last = first;
  for (size_t i = first + 1; i < items.size(); ++i) {
    if (items[i].kind == Item::words && items[i].format == items[first].format) {
      last = i;
    } else if (items[i].kind != Item::object || items[i].role == Role::boundary || items[i].role == Role::line_break) {
      break;
    }
  }
  return last;
}

}  // namespace

Paragraph::Paragraph(std::span<const Item> items, Layout layout) : layout_(std::move(layout)) {
  std::vector<size_t> formats{layout_.main_format};
  size_t stretch_end = SIZE_MAX;
  for (size_t i = 0; i < items.size(); ++i) {
    const Item& item = items[i];
    if (item.kind == Item::open) formats.push_back(item.format);
    if (item.kind == Item::close) formats.pop_back();
    if (item.kind != Item::words) {
      add_code(item);
      continue;
    }
    if (stretch_end == SIZE_MAX && item.format != formats.back()) {
      stretch_end = end_of_stretch(items, i);
      add_code({.kind = Item::open, .text = "format", .format = item.format});
    }
    text_.add_text(item.text);
    if (i == stretch_end) {
      stretch_end = SIZE_MAX;
      add_code({Item::close, "format"});
    }
  }
  text_.scan({.is_prose = true});
}

void Paragraph::add_code(const Item& item) {
  text_.add_code(
      fmt::format("<{}{}{}>", item.kind == Item::close ? "/" : "", item.text, item.kind == Item::object ? "/" : ""),
      item.kind == Item::open    ? Role::open
      : item.kind == Item::close ? Role::close
                                 : item.role);
  codes_.push_back({item.kind, item.format, item.pieces});
}

std::string Paragraph::run_of(std::string_view words, const RunFormat& format) const {
  const std::string escaped = escape_xml(words);
  std::string xml = format.start;
  for (std::string_view rest = escaped; !rest.empty();) {
    const std::string_view character = rest.substr(0, text::character_size(rest[0]));
    rest.remove_prefix(character.size());
    if (layout_.has_hyphen_elements && (character == firm_hyphen || character == soft_hyphen)) {
      xml += fmt::format(R"(</{0}t><{0}{1}/><{0}t xml:space="preserve">)", format.prefix,
                         character == firm_hyphen ? "noBreakHyphen" : "softHyphen");
    } else {
      xml += character;
    }
  }
  return xml + format.end;
}

bool Paragraph::write(const markup::Segment& translation, Part& part, size_t& room) const {
  std::string xml = layout_.start;
  std::vector<size_t> formats{layout_.main_format};
  text::Range open_run_end;
  const auto go_into = [&](const Piece& piece) {
    if (piece.run_end == open_run_end) return;
    xml.append(part.current(open_run_end)).append(part.current(piece.run_start));
    open_run_end = piece.run_end;
  };
  for (const auto& [words, number] : text_.parts_of(translation)) {
    if (!number) {
      go_into({});
      xml += run_of(words, layout_.formats[formats.back()]);
    } else {
      const Code& code = codes_[*number];
      if (code.kind == Item::open) formats.push_back(code.format);
      if (code.kind == Item::close) formats.pop_back();
      for (size_t i = code.pieces.begin; i < code.pieces.end && xml.size() <= room; ++i) {
        go_into(layout_.pieces[i]);
        xml += part.current(layout_.pieces[i].xml);
      }
    }
    if (xml.size() > room) return false;
  }
  go_into({});
  room -= std::min(room, xml.size());
  part.replace(layout_.range, xml + layout_.end);
  return true;
}

}  // namespace nmt::formats::office
