#include "formats/document/catalogue/xliff_inline.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "formats/replaced.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

using markup::Role;

std::optional<bool> says_translate(const XmlNode& mark) {
  if (mark.local_name() != "mrk" && mark.local_name() != "sm") return std::nullopt;
  if (mark.attribute("translate") == "no" || mark.attribute("mtype") == "protected") return false;
  return mark.attribute("translate") == "yes" ? std::optional(true) : std::nullopt;
}

// Every other element is a code of the original document, whatever it holds.
bool holds_text(const XmlNode& node) { return lists(" g pc mrk ", node.local_name()) && !node.children.empty(); }

// For each sibling that begins or ends a span that nests, the index of the other end.
std::map<size_t, size_t> pair_spans(const std::vector<XmlNode>& siblings) {
  std::map<size_t, size_t> partners;
  std::vector<size_t> open;
  for (size_t i = 0; i < siblings.size(); ++i) {
    if (begins_span(siblings[i])) open.push_back(i);
    if (!ends_span(siblings[i]) || open.empty()) continue;
    if (span_key(siblings[open.back()]) != span_key(siblings[i])) continue;
    partners[i] = open.back();
    partners[open.back()] = i;
    open.pop_back();
  }
  return partners;
}

// Angular's names for HTML's blocks, and for its own.
bool is_angular_block(const XmlNode& code) {
  if (code.local_name() != "x" || !(begins_span(code) || ends_span(code))) return false;
  const std::string_view name = span_key(code);
  return lists(" PARAGRAPH LIST_ITEM ORDERED_LIST UNORDERED_LIST TAG_DIV ", name) || name.starts_with("HEADING_") ||
         name.starts_with("TABLE_") || name.starts_with("BLOCK_");
}

Role role_alone(const XmlNode& code) {
  if (begins_span(code) || ends_span(code) || code.local_name() == "it") return Role::edge;
  return code.attribute("ctype") == "lb" || code.attribute("subType") == "xlf:lb" ? Role::line_break : Role::single;
}

void add_codes_between_sentences(const XmlNode& element, CodeIds& ids) {
  for (const XmlNode& node : element.children) {
    if (node.attribute("mtype") == "seg") continue;
    if (!node.attribute("id").empty()) ids.emplace(node.local_name(), node.attribute("id"));
    add_codes_between_sentences(node, ids);
  }
}

void find_tags_in(std::span<const XmlNode> nodes, const text::Range& range, std::vector<const XmlNode*>& found) {
  for (const XmlNode& node : nodes) {
    if (node.is_text() || !range.covers({node.begin, node.inside})) continue;
    found.push_back(&node);
    if (range.end >= node.end) find_tags_in(node.children, range, found);
  }
}

}  // namespace

Protection::Protection(const XmlNode& unit, bool is_translatable) : open_{{0, is_translatable}} { visit(unit, false); }

void Protection::visit(const XmlNode& element, bool is_in_source) {
  for (const XmlNode& node : element.children) {
    const std::string_view name = node.local_name();
    if (!is_in_source) {
      if (lists(" segment ignorable source seg-source ", name)) visit(node, name.ends_with("source"));
      continue;
    }
    if (const std::optional<bool> says = says_translate(node)) {
      open_[node.begin] = *says;
      has_exceptions_ |= *says;
      if (name == "sm") places_[node.attribute("id")] = node.begin;
    }
    if (!open_.rbegin()->second) covered_.insert(&node);
    visit(node, true);
    if (name == "mrk") open_.erase(node.begin);
    const auto start = name == "em" ? places_.find(node.attribute("startRef")) : places_.end();
    if (start != places_.end()) open_.erase(start->second);
  }
}

CodeIds moved_out_of_sentences(const XmlNode* source, const XmlNode* target) {
  CodeIds moved, usual;
  if (source == nullptr || target == nullptr) return moved;
  add_codes_between_sentences(*target, moved);
  add_codes_between_sentences(*source, usual);
  for (const auto& id : usual) moved.erase(id);
  return moved;
}

InlineText::InlineText(const XmlNode& element, std::string_view document, const Protection& protection)
    : document_(document) {
  add_content(element, protection);
  text_.scan();
}

void InlineText::add_code(const NativeCode& code, Role role) {
  text_.add_code(code.range.in(document_), role);
  codes_.push_back(code);
}

// A protected part that a mark encloses here stands for a word. Any other stays in its place.
void InlineText::add_content(const XmlNode& element, const Protection& protection) {
  const std::span<const XmlNode> nodes = element.children;
  const std::map<size_t, size_t> partners = pair_spans(element.children);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const XmlNode& node = nodes[i];
    const std::span<const XmlNode> alone = nodes.subspan(i, 1);
    const auto partner = partners.find(i);
    const bool is_covered = protection.covers(node) && !(node.is_text() && text::is_blank(node.text));
    const bool is_whole = says_translate(node) == false && !protection.has_exceptions();
    has_protected_ |= is_covered;
    if (node.is_text() && is_covered) {
      add_code(
          {{i > 0 ? nodes[i - 1].end : element.inside, i + 1 < nodes.size() ? nodes[i + 1].begin : element.outside},
           alone},
          Role::boundary);
    } else if (node.is_text()) {
      text_.add_text(node.text);
      has_text_ |= !text::is_blank(node.text);
    } else if (holds_text(node) && !is_whole) {
      add_code({{node.begin, node.inside}, alone}, Role::open);
      add_content(node, protection);
      add_code({{node.outside, node.end}, alone}, Role::close);
    } else if (is_angular_block(node)) {
      add_code({{node.begin, node.end}, alone}, Role::boundary);
    } else if (partner == partners.end()) {
      add_code({{node.begin, node.end}, alone}, is_covered && !holds_text(node) ? Role::boundary : role_alone(node));
    } else if (is_whole) {
      add_code({{node.begin, nodes[partner->second].end}, nodes.subspan(i, partner->second + 1 - i)}, Role::single);
      i = partner->second;
    } else {
      add_code({{node.begin, node.end}, alone}, partner->second > i ? Role::open : Role::close);
    }
  }
}

std::string InlineText::fault_of(const markup::Segment& translation) const {
  std::set<size_t> seen;
  std::optional<size_t> last;
  for (const MarkedText::Part& part : text_.parts_of(translation)) {
    if (!part.code) continue;
    const NativeCode& code = codes_[*part.code];
    const XmlNode& node = code.nodes[0];
    const bool is_copy = !seen.insert(*part.code).second, is_start = code.range.begin == node.begin;
    if (is_copy && node.attribute("canCopy") == "no") return "the translation repeats a code that may not be copied";
    if (!is_copy && is_start && node.attribute("canReorder") == "no" && last != *part.code - 1)
      return "the translation moves a code that must keep its place";
    last = part.code;
  }
  return "";
}

std::string InlineText::copy_of(const NativeCode& code, size_t number) const {
  std::vector<const XmlNode*> tags;
  find_tags_in(code.nodes, code.range, tags);
  std::string xml;
  size_t copied = code.range.begin;
  for (const XmlNode* node : tags) {
    std::string tag(text::Range{node->begin, node->inside}.in(document_));
    const auto set = [&](const char* name, std::string_view id, std::string_view ending) {
      if (!id.empty() && id.find_first_of("<&'\"") == id.npos)
        tag = with_attribute(tag, name, fmt::format("{}{}", id, ending));
    };
    for (const char* name : {"id", "startRef"}) set(name, node->attribute(name), fmt::format("-copy{}", number));
    // XLIFF 2 has a copy name its original, unless both refer to the same original data.
    if (lists(" ph pc sc ", node->local_name()) && !contains(tag, "dataRef")) set("copyOf", node->attribute("id"), "");
    xml.append(text::Range{copied, node->begin}.in(document_)) += tag;
    copied = node->inside;
  }
  return xml.append(text::Range{copied, code.range.end}.in(document_));
}

std::string InlineText::xml_of(const markup::Segment& translation, const CodeIds& left_out,
                               bool needs_unique_ids) const {
  std::string xml;
  std::vector<size_t> copies(codes_.size());
  for (const auto& [text, number] : text_.parts_of(translation)) {
    if (!number) {
      xml += escape_xml(text);
    } else if (const XmlNode& node = codes_[*number].nodes[0];
               !left_out.contains({node.local_name(), node.attribute("id")})) {
      const size_t before = copies[*number]++;
      xml += needs_unique_ids && before > 0 ? copy_of(codes_[*number], before) : std::string(text);
    }
  }
  return xml;
}

size_t with_indent(const XmlNode& element, std::string_view document) {
  const size_t at = document.find_last_not_of(" \t", element.begin - 1);
  return document[at] != '\n' ? element.begin : at > 0 && document[at - 1] == '\r' ? at - 1 : at;
}

std::vector<text::Range> find_xml_asides(std::string_view xml) {
  std::vector<text::Range> asides;
  for (size_t at = 0, end = 0; (at = xml.find('<', end)) != std::string_view::npos;) {
    const std::string_view rest = xml.substr(at);
    const std::string_view close = rest.starts_with("<!--")  ? "-->"
                                   : rest.starts_with("<?")  ? "?>"
                                   : rest.starts_with("<![") ? "]]>"
                                                             : "";
    end = xml.find(close, at + (close == "-->" ? 4 : 1));
    if (end == std::string_view::npos) break;
    end += close.size();
    if (!close.empty() && close != "]]>") asides.push_back({at, end});
  }
  return asides;
}

std::string escape_xml_attribute(std::string_view value) {
  return replaced(replaced(escape_xml(value), "\"", "&quot;"), "\n", "&#10;");
}

std::vector<text::Edit> in_order(std::vector<text::Edit> edits) {
  std::ranges::stable_sort(edits, {}, [](const text::Edit& edit) { return std::pair(edit.begin, edit.end); });
  return edits;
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
