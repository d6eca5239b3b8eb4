// Prepares the XLIFF file to be filled, with the work in an earlier output.
#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "base/strings.h"
#include "formats/document/catalogue/earlier_work.h"
#include "formats/document/catalogue/xliff_combine.h"
#include "formats/document/catalogue/xliff_inline.h"
#include "formats/document/catalogue/xliff_notes.h"
#include "formats/replaced.h"

namespace nmt::formats {
namespace {

constexpr std::string_view comment_start = "<!-- No longer in the source:";

enum class Work : uint8_t { none, draft, reviewed };

Work work_in(const XmlNode& unit) {
  Work most = Work::none;
  for (const XmlNode& node : unit.children) {
    if (node.local_name() == "segment") most = std::max(most, work_in(node));
  }
  const UnitStates states(unit);
  for (const SourceAndTarget& sentence : sentences_of(unit)) {
    const SegmentState state = states.of(*sentence.source);
    if (state.stage == Stage::settled || !state.lacks_translation(*sentence.source, sentence.target))
      most = std::max(most, state.stage == Stage::machine ? Work::draft : Work::reviewed);
  }
  return most;
}

using OriginalData = std::map<std::string_view, const XmlNode*>;

void append_source(const XmlNode& element, const OriginalData& data, std::string& to) {
  for (const XmlNode& node : element.children) {
    if (node.local_name() != "mrk")
      to += node.is_text() ? node.text : fmt::format("\1{} {}\1", node.local_name(), node.attribute("id"));
    for (const char* name : {"dataRef", "dataRefStart", "dataRefEnd"}) {
      if (const auto found = data.find(node.attribute(name)); found != data.end()) found->second->append_text(to);
    }
    append_source(node, data, to);
  }
}

// Its id, and the text and the inline codes of its source, however that is cut into segments.
std::string key_of_unit(const XmlNode& unit) {
  OriginalData data;
  if (const XmlNode* const list = unit.child("originalData")) {
    for (const XmlNode& node : list->children) data[node.attribute("id")] = &node;
    data.erase("");
  }
  std::string key = fmt::format("{}\2", unit.attribute("id"));
  for (const XmlNode* source : sources_in(unit)) append_source(*source, data, key);
  return key;
}

struct ListedUnit : XliffPart {
  std::string file, key;
  Work work;
  bool is_lost;                       // it stands in a comment
  const ListedUnit* match = nullptr;  // in the other version
};

// One version of the file. Ids are unique only within a `file` element, so each of those has a name.
struct XliffVersion {
  explicit XliffVersion(const text::StoredText& file) : text(file.text()), root(parse_xml(text, file.name())) {
    holders.emplace("", &root);
    std::map<std::string_view, int> counts;
    for (const XmlNode& node : root.children) {
      if (node.local_name() != "file") continue;
      const std::string_view name = node.attribute(node.attribute("original").empty() ? "id" : "original");
      const int count = ++counts[name];
      files.push_back(count > 1 ? fmt::format("{} ({})", name, count) : std::string(name));
      file_nodes.push_back(&node);
    }
  }

  void list_units() {
    for (size_t i = 0; i < files.size(); ++i) list(*file_nodes[i], files[i], text, false);
  }

  void list(const XmlNode& holder, const std::string& file, std::string_view document, bool is_lost) {
    if (!is_lost) {
      const std::string_view name = holder.attribute(holder.attribute("id").empty() ? "resname" : "id");
      holders.emplace(fmt::format("{}\1{} {}", file, holder.local_name(), holder.local_name() == "file" ? "" : name),
                      &holder);
    }
    for (const XmlNode& node : holder.children) {
      if (is_xliff_unit(node)) units.push_back({{&node, document}, file, key_of_unit(node), work_in(node), is_lost});
      if (holds_xliff_units(node)) list(node, file, document, is_lost);
    }
  }

  std::string_view text;
  XmlNode root;
  std::vector<std::string> files;
  std::vector<const XmlNode*> file_nodes;
  std::multimap<std::string, const XmlNode*> holders;
  std::vector<ListedUnit> units;
};

std::string_view language_of(const XmlNode& root) {
  const XmlNode* const file = root.child("file");
  return file != nullptr && root.attribute("trgLang").empty() ? file->attribute("target-language")
                                                              : root.attribute("trgLang");
}

// XML allows no two dashes in a comment.
std::string as_comment(std::string_view xml, const std::string& file) {
  const std::string whole = fmt::format("<file original=\"{}\">{}</file>", escape_xml_attribute(file), xml);
  return fmt::format("{}\n{}\n-->\n", comment_start, replaced(whole, "--", "-&#45;"));
}

std::string edited(const XliffPart& part, std::vector<text::Edit> edits) {
  std::string xml;
  size_t copied = part.node->begin;
  for (const text::Edit& edit : in_order(std::move(edits))) {
    xml.append(text::Range{copied, edit.begin}.in(part.document)) += edit.text;
    copied = edit.end;
  }
  return xml.append(text::Range{copied, part.node->end}.in(part.document));
}

class XliffMerge {
 public:
  XliffMerge(const text::StoredText& input, const text::StoredText& earlier) : ours(input), theirs(earlier) {
    const std::string renamed = theirs.files.size() == 1 && ours.files.size() == 1 ? theirs.files[0] : "\1";
    if (renamed != "\1") theirs.files = ours.files;
    ours.list_units();
    theirs.list_units();
    const auto place = [](const ListedUnit& unit) { return std::tie(unit.file, unit.key); };
    is_same = ours.files == theirs.files && ours.holders.size() == theirs.holders.size() &&
              std::ranges::equal(ours.units, theirs.units, {}, place, place);
    for (const text::Range& aside : find_xml_asides(theirs.text)) {
      if (is_same || !list_lost(aside.in(theirs.text), renamed)) asides_.push_back(aside);
    }
    std::multimap<decltype(place(ours.units[0])), ListedUnit*> unused;
    for (ListedUnit& unit : theirs.units) unused.emplace(place(unit), &unit);
    for (ListedUnit& unit : ours.units) {
      const auto found = unused.lower_bound(place(unit));
      if (found == unused.end() || found->first != place(unit)) continue;
      unit.match = found->second;
      found->second->match = &unit;
      unused.erase(found);
    }
  }

  // Of the earlier output if it has the same units, and else of the input.
  std::vector<text::Edit> edits(Document::Displaced& displaced) {
    combine_holders();
    const XliffVersion& base = is_same ? theirs : ours;
    for (const ListedUnit& unit : base.units) {
      if (unit.match == nullptr) continue;
      std::string xml = is_same ? combined(*unit.match, unit) : combined(unit, *unit.match);
      if (xml != unit.xml()) edits_.push_back({unit.node->begin, unit.node->end, std::move(xml)});
    }
    for (const ListedUnit& unit : theirs.units) {
      if (unit.match != nullptr || (unit.work == Work::none && !unit.is_lost && !has_other_notes(*unit.node))) continue;
      edits_.push_back({ours.root.outside, ours.root.outside, as_comment(unit.xml(), unit.file)});
      note_copy(unit.xml());
      displaced.obsolete += unit.work == Work::reviewed && !unit.is_lost ? 1 : 0;
    }
    carry_asides();
    return in_order(std::move(edits_));
  }

  XliffVersion ours, theirs;
  bool is_same = false;

 private:
  struct LostText {
    std::string xml;
    XmlNode root;
  };

  // A comment that somebody has damaged stays a comment.
  bool list_lost(std::string_view comment, const std::string& renamed) try {
    if (!comment.starts_with(comment_start)) return false;
    LostText& lost = lost_.emplace_back();
    lost.xml = replaced(comment.substr(0, comment.size() - 3).substr(comment_start.size()), "-&#45;", "--");
    lost.root = parse_xml(lost.xml, "");
    if (lost.root.name != "file") return false;
    const std::string file(lost.root.attribute("original"));
    theirs.list(lost.root, file == renamed ? ours.files[0] : file, lost.xml, true);
    return true;
  } catch (const Error&) {
    return false;
  }

  bool is_version_2() const { return !ours.root.attribute("srcLang").empty(); }

  void note_copy(std::string_view part) { copied_[part.data()] = part.data() + part.size(); }
  bool is_copied(std::string_view part) const {
    const auto after = copied_.upper_bound(part.data());
    return after != copied_.begin() && std::less()(part.data(), std::prev(after)->second);
  }

  void combine_holders() {
    XliffVersion &base = is_same ? theirs : ours, &other = is_same ? ours : theirs;
    XliffCombiner combiner(base.text, !is_same, is_version_2());
    for (const auto& [key, holder] : base.holders) {
      const auto found = other.holders.lower_bound(key);
      if (found == other.holders.end() || found->first != key) continue;
      combiner.combine_holder(*holder, {found->second, other.text});
      other.holders.erase(found);
    }
    edits_ = std::move(combiner.edits);
    for (const std::string_view part : combiner.copied) note_copy(part);
    for (const auto& [key, holder] : theirs.holders) {
      if (!is_same) keep_notes_of(*holder);
    }
  }

  // Of a file or a group that is gone.
  void keep_notes_of(const XmlNode& holder) {
    for (const XmlNode& node : holder.children) {
      if (lists(" header notes ", node.local_name())) keep_notes_of(node);
      if (node.local_name() != "note") continue;
      const std::string_view xml = XliffPart{&node, theirs.text}.xml();
      edits_.push_back({ours.root.outside, ours.root.outside,
                        fmt::format("{}\n{}\n-->\n", comment_start, replaced(xml, "--", "-&#45;"))});
      note_copy(xml);
    }
  }

  std::string combined(const ListedUnit& given, const ListedUnit& old) {
    const bool keeps = old.work != Work::none && old.work >= given.work;
    const ListedUnit &base = keeps ? old : given, &other = keeps ? given : old;
    XliffCombiner combiner(base.document, !keeps, is_version_2());
    combiner.combine_unit(*base.node, other);
    if (keeps) note_copy(old.xml());
    for (const std::string_view part : combiner.copied) note_copy(part);
    return edited(base, std::move(combiner.edits));
  }

  // A comment goes before the next unit that still has a place.
  void carry_asides() {
    std::multiset<std::string> known;
    const auto without_returns = [](std::string_view aside) { return replaced(aside, "\r", ""); };
    for (const text::Range& aside : find_xml_asides(ours.text)) known.insert(without_returns(aside.in(ours.text)));
    auto next = theirs.units.begin();
    const auto end = std::ranges::find_if(theirs.units, &ListedUnit::is_lost);
    for (const text::Range& range : asides_) {
      while (next != end && (next->node->end <= range.begin || next->match == nullptr)) ++next;
      const std::string aside = without_returns(range.in(theirs.text));
      const bool stays = is_same && (next == end || range.begin < next->node->begin);
      const bool is_declaration = aside.starts_with("<?xml") && contains(" \t\n", aside[5]);
      if (!known.extract(aside).empty() || stays || is_declaration || is_copied(range.in(theirs.text))) continue;
      const XmlNode* const after = range.begin < theirs.root.begin ? &ours.root
                                   : next == end                   ? nullptr
                                   : is_same                       ? next->node
                                                                   : next->match->node;
      const size_t at = after != nullptr ? after->begin : ours.root.outside;
      edits_.push_back({at, at, aside + "\n"});
    }
  }

  std::deque<LostText> lost_;
  std::vector<text::Range> asides_;            // of the earlier output, but for the units that it has lost
  std::map<const char*, const char*> copied_;  // where the parts begin and end that are in the result
  std::vector<text::Edit> edits_;
};

}  // namespace

text::StoredText merge_xliff(text::StoredText input, text::StoredText earlier, DocumentOptions& options,
                             Document::Displaced& displaced) {
  XliffMerge merge(input, earlier);
  const std::string_view language = language_of(merge.theirs.root);
  const bool has_text = std::ranges::any_of(merge.theirs.units, [](auto& unit) { return unit.work != Work::none; });
  if (!is_for_same_language(earlier, language, has_text, language_of(merge.ours.root), options)) return input;
  if (!language.empty() && language != "und") options.usual_language = language;
  std::vector<text::Edit> edits = merge.edits(displaced);
  text::StoredText& base = merge.is_same ? earlier : input;
  for (text::Edit& edit : edits) edit.text = storable(replaced(edit.text, "\r\n", "\n"), base);
  base.apply(std::move(edits));
  return std::move(base);
}

}  // namespace nmt::formats
