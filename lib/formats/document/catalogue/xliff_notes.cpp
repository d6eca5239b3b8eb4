#include "formats/document/catalogue/xliff_notes.h"

#include <algorithm>

#include "base/strings.h"
#include "formats/document/catalogue/catalogue_messages.h"
#include "formats/document/catalogue/xliff_inline.h"

namespace nmt::formats {
namespace {

constexpr std::string_view note_author = "nmt-translate", note_id_start = "nmt-";

size_t segment_of_note(const XmlNode& note) {
  const std::string_view id = note.attribute("id");
  return to_number<size_t>(id.substr(std::min(id.size(), note_id_start.size()))).value_or(1);
}

}  // namespace

bool is_our_note(const XmlNode& note) {
  return note.attribute("from") == note_author || note.attribute("category") == note_author;
}

bool has_other_notes(const XmlNode& unit) {
  return std::ranges::any_of(unit.children, [](const XmlNode& node) {
    return node.local_name() == "notes" ? has_other_notes(node) : node.local_name() == "note" && !is_our_note(node);
  });
}

void UnitNotes::add_note(size_t segment, std::string_view note) { added_[segment] = escape_xml(as_one_line(note)); }

bool UnitNotes::is_stale(const XmlNode& note, bool tidies) const {
  if (!is_our_note(note)) return false;
  const size_t index = segment_of_note(note) - 1;
  return index >= earlier_.size() || earlier_[index] <= (tidies ? Earlier::outdated : Earlier::replaced);
}

void UnitNotes::append_edits(const text::StoredText& file, bool tidies, std::vector<text::Edit>& edits) const {
  const std::string& document = file.text();
  const bool is_version_2 = unit_->local_name() == "unit";
  const std::string_view prefix = unit_->prefix();
  std::map<size_t, std::string> unplaced;
  for (const auto& [segment, note] : added_) {
    const std::string attributes = is_version_2 ? fmt::format(R"(id="{}{}" category)", note_id_start, segment) : "from";
    unplaced[segment] =
        fmt::format(R"(<{0}note {1}="{2}">{3}{4}</{0}note>)", prefix, attributes, note_author,
                    earlier_.size() > 1 ? fmt::format("segment {}: ", segment) : "", storable(note, file));
  }
  const XmlNode* const list = is_version_2 ? unit_->child("notes") : unit_;
  const auto remove = [&](const XmlNode& node) { edits.push_back({with_indent(node, document), node.end, ""}); };
  if (list != nullptr) {
    const auto stale = [&](const XmlNode& node) { return is_stale(node, tidies); };
    const auto stays = [&](const XmlNode& node) { return !node.is_text() && !stale(node); };
    // A list may not be empty.
    if (added_.empty() && std::ranges::any_of(list->children, stale) && std::ranges::none_of(list->children, stays))
      return remove(*list);
    for (const XmlNode& node : list->children) {
      if (!stale(node)) continue;
      const auto successor = unplaced.extract(segment_of_note(node));
      successor.empty() ? remove(node) : edits.push_back({node.begin, node.end, successor.mapped()});
    }
  }
  std::string notes;
  for (const auto& [segment, note] : unplaced) notes += note;
  if (notes.empty()) return;

  const auto indent_of = [&](const XmlNode& node) {
    return std::string(text::Range{with_indent(node, document), node.begin}.in(document));
  };
  // The schemas want them after the target, and before the segments but after the elements of other namespaces.
  if (!is_version_2) {
    const XmlNode* last = nullptr;
    for (const char* name : {"source", "seg-source", "target"})
      last = unit_->child(name) != nullptr ? unit_->child(name) : last;
    edits.push_back({last->end, last->end, indent_of(*last) + notes});
  } else if (list != nullptr && list->end > list->inside) {
    edits.push_back({list->outside, list->outside, notes});
  } else {
    const auto is_own = [&](const XmlNode& node) { return !node.is_text() && node.prefix() == prefix; };
    const XmlNode& first = *std::ranges::find_if(unit_->children, is_own);
    const size_t at = with_indent(first, document);
    edits.push_back({at, &first == list ? first.end : at,
                     fmt::format("{0}<{1}notes>{2}</{1}notes>", indent_of(first), prefix, notes)});
  }
}

}  // namespace nmt::formats
