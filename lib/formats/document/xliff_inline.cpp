#include "formats/document/xliff_inline.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

using markup::Role;

// These hold text to translate. Every other element is a code of the original document, whatever it holds.
bool holds_text(const XmlNode& node) {
  const std::string_view name = node.local_name();
  if (name == "mrk") return node.attribute("translate") != "no" && node.attribute("mtype") != "protected";
  return name == "g" || name == "pc";
}

bool begins_span(std::string_view name) { return name == "bpt" || name == "bx" || name == "sc" || name == "sm"; }
bool ends_span(std::string_view name) { return name == "ept" || name == "ex" || name == "ec" || name == "em"; }

// What the two ends of a span have in common.
std::string_view span_key(const XmlNode& node) {
  for (const char* name : {"startRef", "rid"}) {
    if (!node.attribute(name).empty()) return node.attribute(name);
  }
  return node.attribute("id");
}

// For each sibling that begins or ends a span that nests, the index of the other end.
std::map<size_t, size_t> pair_spans(const std::vector<XmlNode>& siblings) {
  std::map<size_t, size_t> partners;
  std::vector<size_t> open;
  for (size_t i = 0; i < siblings.size(); ++i) {
    if (begins_span(siblings[i].local_name())) open.push_back(i);
    if (!ends_span(siblings[i].local_name()) || open.empty()) continue;
    if (span_key(siblings[open.back()]) != span_key(siblings[i])) continue;
    partners[i] = open.back();
    partners[open.back()] = i;
    open.pop_back();
  }
  return partners;
}

}  // namespace

InlineText::InlineText(const XmlNode& element, std::string_view document) {
  add_content(element, document);
  text_.scan();
}

void InlineText::add_content(const XmlNode& element, std::string_view document) {
  const auto add = [&](size_t begin, size_t end, Role role) {
    text_.add_code(document.substr(begin, end - begin), role);
  };
  const std::map<size_t, size_t> partners = pair_spans(element.children);
  for (size_t i = 0; i < element.children.size(); ++i) {
    const XmlNode& node = element.children[i];
    const auto partner = partners.find(i);
    if (node.is_text()) {
      text_.add_text(node.text);
    } else if (holds_text(node) && !node.children.empty()) {
      add(node.begin, node.inside, Role::open);
      add_content(node, document);
      add(node.outside, node.end, Role::close);
    } else if (partner == partners.end()) {
      const std::string_view name = node.local_name();
      add(node.begin, node.end, begins_span(name) || ends_span(name) || name == "it" ? Role::edge : Role::single);
    } else if (partner->second > i && node.attribute("translate") == "no") {
      i = partner->second;
      add(node.begin, element.children[i].end, Role::single);
    } else {
      add(node.begin, node.end, partner->second > i ? Role::open : Role::close);
    }
  }
}

std::string InlineText::xml_of(const markup::Segment& translation) const {
  std::string xml;
  for (const auto& [text, code] : text_.parts_of(translation)) xml += code ? std::string(text) : escape_xml(text);
  return xml;
}

bool is_empty(const XmlNode& element) {
  return std::ranges::all_of(element.children,
                             [](const XmlNode& node) { return node.is_text() && text::is_blank(node.text); });
}

std::string marked_for_review(const std::string& tag, bool is_version_2) {
  if (is_version_2) return with_attribute(with_attribute(tag, "state", "translated"), "subState", "nmt:needs-review");
  return with_attribute(with_attribute(tag, "state", "needs-review-translation"), "state-qualifier", "mt-suggestion");
}

bool is_marked_for_review(const XmlNode& element) {
  return element.attribute("state") == "translated" ? element.attribute("subState") == "nmt:needs-review"
                                                    : element.attribute("state") == "needs-review-translation" &&
                                                          element.attribute("state-qualifier") == "mt-suggestion";
}

std::string storable(std::string_view xml, const text::StoredText& file) {
  if (file.is_unicode() || file.can_store(xml)) return std::string(xml);
  std::string result;
  while (!xml.empty()) {
    const std::string_view character = xml.substr(0, text::character_size(xml[0]));
    const auto code = static_cast<uint32_t>(text::take_character(xml));
    result += code < 0x80 || file.can_store(character) ? std::string(character) : fmt::format("&#x{:X};", code);
  }
  return result;
}

}  // namespace nmt::formats
