#include "formats/document/catalogue/xliff_combine.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/strings.h"
#include "formats/document/catalogue/xliff_inline.h"
#include "formats/document/catalogue/xliff_notes.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

std::string kind_of_child(const XmlNode& node) {
  return fmt::format("{} {} {}", node.name, node.attribute("from"), node.attribute("category"));
}

// All that an element says, however it is spelt.
std::string meaning_of(const XmlNode& node) {
  std::string all = kind_of_child(node) + "\1" + node.text;
  for (const auto& [name, value] : std::map(node.attributes.begin(), node.attributes.end())) {
    if (node.local_name() != "note") all += fmt::format("{}={}\2", name, value);
  }
  for (const XmlNode& child : node.children) {
    if (!child.is_text() || !text::is_blank(child.text)) all += meaning_of(child);
  }
  return all + "\3";
}

// Whether programs write it from their sources, so that the template's replaces an earlier one.
bool is_extracted(const XmlNode& node) {
  if (node.local_name() != "note") return lists(" skl skeleton context-group count-group ", node.local_name());
  return lists(" description meaning location developer programmer ",
               node.attribute(node.attribute("from").empty() ? "category" : "from"));
}

}  // namespace

bool holds_xliff_units(const XmlNode& node) { return lists(" file body group ", node.local_name()); }

std::vector<const XmlNode*> sources_in(const XmlNode& unit) {
  if (unit.child("source") != nullptr) return {unit.child("source")};
  std::vector<const XmlNode*> sources;
  for (const XmlNode& node : unit.children) {
    if (node.child("source") != nullptr && lists(" segment ignorable ", node.local_name()))
      sources.push_back(node.child("source"));
  }
  return sources;
}

void XliffCombiner::combine_holder(const XmlNode& base, const XliffPart& other) {
  // What is copied may use the prefixes of the tool that wrote it.
  const std::string_view before = text::Range{base.begin, base.inside}.in(base_);
  std::string tag(before);
  for (const auto& [name, value] : other.node->attributes) {
    if (name.starts_with("xmlns:") && base.attribute(name).empty())
      tag = with_attribute(tag, name, escape_xml_attribute(value));
  }
  if (tag != before && base.end > base.inside) edits.push_back({base.begin, base.inside, tag});
  combine_children(base, other, true);
}

void XliffCombiner::combine_unit(const XmlNode& base, const XliffPart& other) {
  if (!base_is_template_) {
    follow_attributes(base, *other.node);
    follow_sources(base, other);
  }
  combine_children(base, other, false);
}

void XliffCombiner::follow_attributes(const XmlNode& base, const XmlNode& other) {
  const std::map before(base.attributes.begin(), base.attributes.end());
  std::map after(other.attributes.begin(), other.attributes.end());
  for (const auto& [name, value] : before) {
    if (contains(name, ':') || lists(" approved phase-name xmlns ", name)) after[name] = value;
    if (name == "translate") after.emplace(name, value);
  }
  if (after == before) return;
  std::string tag = "<" + base.name;
  for (const auto& [name, value] : after) tag += fmt::format(" {}=\"{}\"", name, escape_xml_attribute(value));
  edits.push_back({base.begin, base.inside, tag + ">"});
}

// They have the same text and codes, but what the codes say of themselves may be new.
void XliffCombiner::follow_sources(const XmlNode& base, const XliffPart& other) {
  const std::vector<const XmlNode*> own = sources_in(base), given = sources_in(*other.node);
  if (own.size() != given.size() || other.node->child("originalData") != nullptr) return;
  const auto text_of = [](const XmlNode* source) {
    std::string all;
    source->append_text(all);
    return std::pair(all, source->children.size());
  };
  if (!std::ranges::equal(own, given, {}, text_of, text_of)) return;
  for (size_t i = 0; i < own.size(); ++i) {
    if (meaning_of(*own[i]) != meaning_of(*given[i]))
      edits.push_back({own[i]->begin, own[i]->end, std::string(XliffPart{given[i], other.document}.xml())});
  }
}

// Nothing says whether any other note is a person's or an older template's, so it stays.
void XliffCombiner::combine_children(const XmlNode& base, const XliffPart& other, bool takes_any) {
  const auto counts = [](const XmlNode& node) {
    return !node.is_text() && !is_xliff_unit(node) && !holds_xliff_units(node) &&
           !lists(" source seg-source target segment ignorable ", node.local_name());
  };
  std::set<std::string> own_meanings, own_kinds, given_meanings, given_kinds;
  for (const XmlNode& node : base.children) {
    if (counts(node)) own_meanings.insert(meaning_of(node)), own_kinds.insert(kind_of_child(node));
  }
  std::vector<XliffPart> added;
  for (const XmlNode& node : other.node->children) {
    if (!counts(node)) continue;
    const bool is_list = lists(" header notes ", node.local_name());
    const bool has_kind = own_kinds.contains(kind_of_child(node));
    if (!given_kinds.insert(kind_of_child(node)).second && is_list) continue;
    if (const XmlNode* const list = is_list ? base.child(node.local_name()) : nullptr) {
      combine_children(*list, {&node, other.document}, takes_any);
      continue;
    }
    if (own_meanings.contains(*given_meanings.insert(meaning_of(node)).first)) continue;
    const bool is_note = node.local_name() == "note";
    const bool is_wanted = is_extracted(node) ? !base_is_template_ || (is_note && !has_kind)
                           : is_note          ? !is_our_note(node)
                                              : !has_kind && (takes_any || is_list);
    if (is_wanted) added.push_back({&node, other.document});
  }
  for (const XmlNode& node : base.children) {
    if (!base_is_template_ && is_extracted(node) && given_kinds.contains(kind_of_child(node)) &&
        !given_meanings.contains(meaning_of(node)))
      edits.push_back({with_indent(node, base_), node.end, ""});
  }
  add_children(base, added);
}

// The order that the schemas ask for.
int XliffCombiner::rank_of(const XmlNode& child, const XmlNode& parent) const {
  const std::string_view name = child.local_name();
  if (child.prefix() != parent.prefix()) return is_version_2_ ? 1 : 4;
  if (lists(" skl skeleton source ", name)) return 0;
  if (lists(" header phase-group seg-source ", name)) return 1;
  if (lists(" target notes context-group count-group ", name)) return 2;
  return is_xliff_unit(child) || holds_xliff_units(child) || lists(" segment ignorable ", name) ? 5 : 3;
}

void XliffCombiner::add_children(const XmlNode& base, const std::vector<XliffPart>& added) {
  if (added.empty()) return;
  std::set<std::string_view> ids;
  for (const XmlNode& node : base.children) ids.insert(node.attribute("id"));
  std::map<int, std::string> by_rank;
  for (const XliffPart& part : added) {
    const XmlNode& node = *part.node;
    std::string tag(text::Range{node.begin, node.inside}.in(part.document)), id(node.attribute("id"));
    if (node.local_name() == "note" && !id.empty() && ids.contains(id)) {
      while (ids.contains(id)) id += "-2";
      tag = with_attribute(tag, "id", escape_xml_attribute(id));
    }
    by_rank[rank_of(node, base)] +=
        fmt::format("{}{}{}", text::Range{with_indent(node, part.document), node.begin}.in(part.document), tag,
                    text::Range{node.inside, node.end}.in(part.document));
    copied.push_back(part.xml());
  }
  const bool is_one_tag = base.end == base.inside;
  if (is_one_tag) edits.push_back({base.end - 2, base.end, ">"});
  for (auto& [rank, xml] : by_rank) {
    size_t at = base.inside;
    for (const XmlNode& node : base.children) {
      if (!node.is_text() && rank_of(node, base) <= rank) at = node.end;
    }
    edits.push_back({at, at, std::move(xml)});
  }
  if (is_one_tag) edits.push_back({base.end, base.end, fmt::format("</{}>", base.name)});
}

}  // namespace nmt::formats
