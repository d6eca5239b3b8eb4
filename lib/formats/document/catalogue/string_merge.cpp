#include "formats/document/catalogue/string_merge.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "base/strings.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

constexpr size_t no_partner = SIZE_MAX;

// Tools fill a gap with the source. But a name or a short label may well be the same in both languages.
bool is_copied_sentence(const StringNode& source, const StringNode& earlier) {
  if (source.kind != StringNode::Kind::text || source.text() != earlier.text()) return false;
  const std::string prose = markup::scan(source.content.segment().prose()).prose();
  const auto is_small = [&](const text::Range& word) { return text::is_lower(text::character_at(prose, word.begin)); };
  return std::ranges::count_if(text::split_at_spaces(prose), is_small) >= 2;
}

// The first placeholder of a text that another lacks, or empty. The branches of an ICU message only look like such.
std::string placeholder_not_in(std::string_view other, std::string_view text) {
  const auto placeholders = [](std::string_view any) {
    std::set<std::string_view> all;
    for (const markup::Span& span : markup::find_spans(any)) {
      if (markup::is_active(span.kind) && span.role == markup::Role::value) all.insert(span.in(any));
    }
    return all;
  };
  if (contains(text, "other{") || contains(text, "other {")) return "";
  const std::set<std::string_view> known = placeholders(other);
  for (const std::string_view own : placeholders(text)) {
    if (!known.contains(own) && !contains(other, own)) return text::quote(own);
  }
  return "";
}

class StringMerger {
 public:
  StringMerger(const std::string& name, RunRecord& record, bool replaces_drafts)
      : name_(name), record_(record), replaces_drafts_(replaces_drafts) {}

  void merge(StringNode& source, StringNode& earlier, uint64_t id, std::string_view key) {
    if (source.is_leaf() && earlier.is_leaf()) return merge_values(source, earlier, id);
    if (source.kind == earlier.kind) return merge_children(source, earlier, id, key);
    if (recall(earlier, id)) {
      fail_at({name_, earlier.line}, {},
              "has a person's text under {}, which has another shape in the source; "
              "rename or remove it there",
              text::quote(key));
    }
    record_.keep(earlier, id);
    replace(source, earlier);
  }

  MergeFindings findings;

 private:
  // Takes a node's past from the record. Returns whether a person wrote any of it.
  bool recall(StringNode& node, uint64_t id) {
    const uint64_t hash = node.is_leaf() ? node.hash() : 0;
    if (const NodeTrace* const trace = record_.find(id, hash)) {
      node.source_hash = trace->source_hash;
      node.author = trace->hash == hash ? trace->author : Author::person;
      if (trace->hash != hash) node.note.clear();
    }
    if (node.is_leaf()) return node.author == Author::person;
    bool has_work = !text::is_blank(node.value);
    const std::vector<uint64_t> ids = child_ids(node, id);
    for (size_t i = 0; i < ids.size(); ++i) {
      StringNode& child = node.children[i];
      has_work |= recall(child, ids[i]) || !text::is_blank(child.before) || !text::is_blank(child.after);
      if (child.author == Author::nobody) child.author = Author::machine;
    }
    return has_work;
  }

  void replace(StringNode& source, StringNode& earlier) {
    source.before = std::move(earlier.before);
    source.after = std::move(earlier.after);
    earlier = std::move(source);
    findings.has_news = true;
  }

  void merge_values(StringNode& source, StringNode& earlier, uint64_t id) {
    const uint64_t hash = earlier.hash();
    const bool is_own = recall(earlier, id), is_known = earlier.source_hash != 0;
    const bool has_changed = is_known && earlier.source_hash != source.source_hash;
    const bool is_copy = !is_known && is_copied_sentence(source, earlier);
    const bool is_gap = text::is_blank(earlier.text()) && !text::is_blank(source.text());
    if (is_copy || is_gap || (!is_own && (has_changed || replaces_drafts_ || earlier.author == Author::nobody))) {
      findings.copies += is_copy ? 1 : 0;
      if (earlier.author == Author::machine) record_.keep(earlier, id);
      return replace(source, earlier);
    }
    // What is only copied goes on following its source.
    if (source.author == Author::machine && hash == source.source_hash) earlier.author = Author::machine;
    earlier.source_hash = source.source_hash;
    if (earlier.author != Author::person) return;
    findings.has_own_work = findings.has_own_work || earlier.kind == StringNode::Kind::text;
    const NodeTrace* const trace = record_.find(id, hash);
    if (!has_changed && (trace == nullptr || !trace->is_outdated)) return;
    const std::string gone = placeholder_not_in(source.text(), earlier.text());
    const std::string added = placeholder_not_in(earlier.text(), source.text());
    // An edit settles it, unless that leaves a placeholder with no value. A plural's form may add the count.
    if (!has_changed && trace->hash != hash && (gone.empty() || !source.category.empty())) return;
    earlier.note = "the source has changed since this was written";
    if (!gone.empty()) earlier.note += ", and no longer has the placeholder " + gone;
    if (!added.empty()) earlier.note += ", and now has the placeholder " + added;
    earlier.new_source = source.text();
  }

  // For each child of the source, its place in the earlier node. An item that has moved is known by its source.
  std::vector<size_t> find_partners(const StringNode& source, const StringNode& earlier, uint64_t id) const {
    const std::vector<uint64_t> ids = child_ids(source, id), earlier_ids = child_ids(earlier, id);
    std::vector<size_t> partners(ids.size(), no_partner);
    std::map<uint64_t, size_t> free;
    for (size_t i = 0; i < earlier_ids.size(); ++i) free[earlier_ids[i]] = i;
    if (source.kind == StringNode::Kind::list) {
      std::multimap<uint64_t, size_t> by_source;
      for (size_t i = 0; i < earlier_ids.size(); ++i) {
        if (const NodeTrace* const trace = record_.find(earlier_ids[i], earlier.children[i].hash()))
          by_source.emplace(trace->source_hash, i);
      }
      for (size_t i = 0; i < ids.size(); ++i) {
        const auto found = by_source.lower_bound(source.children[i].source_hash);
        if (found == by_source.end() || found->first != source.children[i].source_hash) continue;
        partners[i] = by_source.extract(found).mapped();
        free.erase(earlier_ids[partners[i]]);
      }
    }
    for (size_t i = 0, next = 0; i < ids.size(); ++i) {
      // An item whose source has changed follows the same neighbour as before.
      const bool follows = source.kind == StringNode::Kind::list && next < earlier_ids.size();
      const auto found = free.find(follows ? earlier_ids[next] : ids[i]);
      if (partners[i] == no_partner && found != free.end()) partners[i] = free.extract(found).mapped();
      if (partners[i] != no_partner) next = partners[i] + 1;
    }
    return partners;
  }

  // Whether a node that the source no longer has must stay.
  bool keeps_gone(StringNode& node, uint64_t id, std::string_view key) {
    if (!recall(node, id)) return false;
    if (node.author == Author::nobody) node.author = Author::machine;
    if (node.kind == StringNode::Kind::fixed || node.is_metadata) return true;
    findings.has_own_work = true;
    if (findings.gone++ == 0) findings.first_gone = text::quote(key);
    return true;
  }

  // A group keeps its own order, with each new node after its neighbour in the source. A list has the source's.
  void merge_children(StringNode& source, StringNode& earlier, uint64_t id, std::string_view key) {
    const std::vector<size_t> partners = find_partners(source, earlier, id);
    const std::vector<uint64_t> ids = child_ids(earlier, id);
    std::vector<std::vector<StringNode*>> rows(ids.size() + 1);  // each begins with the earlier child before it
    std::vector<bool> has_partner(ids.size());
    bool follows_new = ids.empty();
    for (size_t i = 0, row = 0; i < partners.size(); ++i) {
      StringNode& child = source.children[i];
      const size_t partner = partners[i];
      if (partner != no_partner) {
        merge(child, earlier.children[partner], ids[partner], child.name_within(key));
        has_partner[partner] = true;
        if (source.kind == StringNode::Kind::group) row = partner + 1;
        rows[row].push_back(&earlier.children[partner]);
      } else if (follows_new || !child.is_metadata) {
        if (child.is_leaf() && text::is_blank(child.before) && !ids.empty()) {
          child.before = child.before.substr(0, child.before.size() - child.indentation().size()) +
                         earlier.children.back().indentation();
        }
        rows[row].push_back(&child);
        findings.has_news = true;
      }
      follows_new = partner == no_partner && (follows_new || !child.is_metadata);
    }
    std::vector<StringNode> children;
    std::string comments;  // of drafts that are removed
    for (size_t row = 0; row < rows.size(); ++row) {
      if (row > 0 && !has_partner[row - 1]) {
        StringNode& gone = earlier.children[row - 1];
        if (keeps_gone(gone, ids[row - 1], gone.name_within(key))) {
          rows[row].push_back(&gone);
        } else {
          record_.keep(gone, ids[row - 1]);
          comments.append(strip_back(gone.before, " \t\r\n")).append(strip_back(gone.after, " \t\r\n"));
        }
      }
      for (StringNode* const child : rows[row]) {
        children.push_back(std::move(*child));
        put_before(comments, children.back().before);
      }
    }
    if (ids.empty() && !children.empty() && text::is_blank(earlier.value)) earlier.value = source.value;
    if (earlier.close.empty() && !children.empty()) {  // as in <resources/>
      earlier.open.erase(earlier.open.size() - 2, 1);
      earlier.close = source.close;
    }
    put_before(comments, earlier.value);
    earlier.children = std::move(children);
    earlier.source_hash = source.source_hash;
  }

  // A comment may run to the end of its line.
  static void put_before(std::string& comments, std::string& space) {
    if (comments.empty()) return;
    space = std::exchange(comments, "") + (space.starts_with('\n') || space.starts_with('\r') ? "" : "\n") + space;
  }

  const std::string& name_;
  RunRecord& record_;
  bool replaces_drafts_;
};

}  // namespace

void mark_as_new(StringNode& source) {
  const bool has_words = source.kind == StringNode::Kind::text && text::has_letter(source.content.segment().prose());
  source.author = has_words ? Author::nobody : Author::machine;
  source.source_hash = source.hash();
  source.note.clear();
  for (StringNode& child : source.children) mark_as_new(child);
}

MergeFindings merge_strings(StringNode& source, StringNode& earlier, const std::string& name, RunRecord& record,
                            bool replaces_drafts) {
  StringMerger merger(name, record, replaces_drafts);
  merger.merge(source, earlier, 0, "");
  return std::move(merger.findings);
}

}  // namespace nmt::formats
