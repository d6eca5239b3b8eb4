#include "formats/xml/xliff_inline.h"

#include <algorithm>
#include <map>

#include "base/error.h"

namespace nmt::formats {
namespace {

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

// XLIFF 1.2 marks the sentences of a unit so, in its seg-source and in its target.
void find_segments(const XmlNode& element, std::vector<const XmlNode*>& found) {
  for (const XmlNode& node : element.children) {
    if (node.local_name() == "mrk" && node.attribute("mtype") == "seg") {
      found.push_back(&node);
    } else {
      find_segments(node, found);
    }
  }
}

}  // namespace

std::vector<const XmlNode*> segments_of(const XmlNode* element) {
  std::vector<const XmlNode*> found;
  if (element != nullptr) find_segments(*element, found);
  return found;
}

InlineText::InlineText(const XmlNode& element, std::string_view document) {
  std::string literal;
  element.append_text(literal);
  while (literal.find("<" + name_) != std::string::npos || literal.find("</" + name_) != std::string::npos)
    name_ += name_;
  add_content(element, document);
}

std::string InlineText::spelling(const Tag& tag) const {
  const bool is_paired = tag.role == Role::opens || tag.role == Role::closes;
  return fmt::format("<{}{}{}{}>", tag.role == Role::closes ? "/" : "", name_, tag.number, is_paired ? "" : "/");
}

size_t InlineText::add_tag(Role role, size_t number, std::string_view markup) {
  text_ += spelling(tags_.emplace_back(Tag{role, number, markup}));
  return number;
}

void InlineText::add_content(const XmlNode& element, std::string_view document) {
  const auto between = [&](size_t begin, size_t end) { return document.substr(begin, end - begin); };
  const std::map<size_t, size_t> partners = pair_spans(element.children);
  std::vector<size_t> open;
  for (size_t i = 0; i < element.children.size(); ++i) {
    const XmlNode& node = element.children[i];
    const auto partner = partners.find(i);
    if (node.is_text()) {
      text_ += node.text;
    } else if (holds_text(node) && !node.children.empty()) {
      const size_t number = add_tag(Role::opens, tags_.size(), between(node.begin, node.inside));
      add_content(node, document);
      add_tag(Role::closes, number, between(node.outside, node.end));
    } else if (partner == partners.end()) {
      const std::string_view name = node.local_name();
      const bool is_ordered = begins_span(name) || ends_span(name) || name == "it";
      add_tag(is_ordered ? Role::ordered : Role::alone, tags_.size(), between(node.begin, node.end));
    } else if (partner->second < i) {
      add_tag(Role::closes, open.back(), between(node.begin, node.end));
      open.pop_back();
    } else if (node.attribute("translate") == "no") {
      i = partner->second;
      add_tag(Role::alone, tags_.size(), between(node.begin, element.children[i].end));
    } else {
      open.push_back(add_tag(Role::opens, tags_.size(), between(node.begin, node.end)));
    }
  }
}

std::optional<std::string> InlineText::restore(std::string_view translation) const {
  std::map<std::string, const Tag*, std::less<>> awaited;
  for (const Tag& tag : tags_) awaited[spelling(tag)] = &tag;
  std::string xml;
  std::vector<size_t> open;
  size_t last_ordered = 0, copied = 0;
  for (size_t at = translation.find('<'); at != std::string_view::npos; at = translation.find('<', at + 1)) {
    const std::string_view word = translation.substr(at, translation.find_first_of("<>", at + 1) + 1 - at);
    const auto found = awaited.find(word);
    if (found == awaited.end()) continue;
    if (found->second == nullptr) return std::nullopt;
    const Tag& tag = *std::exchange(found->second, nullptr);
    if (tag.role == Role::opens) open.push_back(tag.number);
    if (tag.role == Role::closes && (open.empty() || open.back() != tag.number)) return std::nullopt;
    if (tag.role == Role::closes) open.pop_back();
    if (tag.role == Role::ordered && std::exchange(last_ordered, tag.number) > tag.number) return std::nullopt;
    xml += escape_xml(translation.substr(copied, at - copied));
    xml += tag.markup;
    copied = at + word.size();
  }
  if (std::ranges::any_of(awaited, [](const auto& each) { return each.second != nullptr; })) return std::nullopt;
  return xml + escape_xml(translation.substr(copied));
}

}  // namespace nmt::formats
