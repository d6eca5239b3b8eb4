#include "formats/app/string_file.h"

#include <algorithm>
#include <unordered_map>

#include "base/diagnostics.h"
#include "base/hash.h"
#include "base/strings.h"
#include "formats/document/document.h"

namespace nmt::formats {
namespace {

class TreeWriter {
 public:
  explicit TreeWriter(std::string_view separator) : separator_(separator) {}

  void add(StringNode& node) {
    put(node.before);
    node.line = line_;
    put(node.open);
    for (StringNode& child : node.children) {
      if (&child != node.children.data()) put(separator_);
      add(child);
    }
    for (const std::string* part : {&node.value, &node.close, &node.after}) put(*part);
  }

  std::string text;

 private:
  void put(std::string_view part) {
    text += part;
    line_ += std::ranges::count(part, '\n');
  }

  std::string_view separator_;
  uint64_t line_ = 1;
};

bool holds_plural(const StringNode& node) {
  return !node.category.empty() || std::ranges::any_of(node.children, holds_plural);
}

bool shows_its_count(StringNode node) {
  markup::Segment segment = node.scanned();
  return markup::show_count(segment, 1);
}

}  // namespace

uint64_t StringNode::hash() const {
  uint64_t all = hash_bytes(text());
  for (const StringNode& child : children) all = mix(all, child.hash());
  return all;
}

// A code of the format's own may wrap a placeholder, which still has its type and its place in the order.
markup::Segment StringNode::scanned() {
  content.scan();
  markup::Segment segment = content.segment();
  for (markup::InlineCode& code : segment.codes) {
    if (code.syntax != markup::SpanKind::native || code.role != markup::Role::value) continue;
    const std::string_view spelling = code.range.in(segment.text);
    for (const markup::Span& span : markup::find_spans(spelling)) {
      code.is_ordered = code.is_ordered || markup::is_unnumbered(span.in(spelling));
      if (span.size() == spelling.size()) code.syntax = span.kind;
    }
  }
  if (!category.empty()) markup::show_count(segment, count);
  return segment;
}

std::string StringNode::indentation() const {
  constexpr size_t widest = 400;
  const std::string_view space = std::string_view(before).substr(strip_back(before, " \t\r\n").size());
  const size_t last = space.rfind('\n');
  const size_t begin = last == space.npos ? 0 : last - (space.substr(0, last).ends_with('\r') ? 1 : 0);
  return std::string(space.substr(begin, widest));
}

std::vector<uint64_t> child_ids(const StringNode& parent, uint64_t id) {
  std::vector<uint64_t> ids;
  ids.reserve(parent.children.size());
  std::unordered_map<std::string_view, uint64_t> repeats;
  for (const StringNode& child : parent.children)
    ids.push_back(mix(mix(id, hash_bytes(child.key)), repeats[child.key]++));
  return ids;
}

void StringFile::adapt(const std::string& target_language, const std::string& /*output_path*/) {
  if (!target_language.empty()) {
    adapt_plurals(root, target_language);
  } else if (holds_plural(root)) {
    warn(no_target_language, "the target language is not known, so the plurals of {} keep their forms", stored.name());
  }
}

std::vector<StringNode> StringFile::translated_forms(const std::map<std::string, StringNode*>& forms,
                                                     const std::string& target_language) const {
  const StringNode& other = *forms.at("other");
  const std::vector<text::PluralForm> wanted = forms_for(other, target_language, forms.contains("zero"));
  std::vector<StringNode> nodes;
  for (const text::PluralForm& form : wanted) {
    const StringNode* const same = forms.contains(form.category) ? forms.at(form.category) : nullptr;
    const bool fits = same != nullptr && (form.category != "one" || form.takes_singular(shows_its_count(*same)));
    StringNode& node = nodes.emplace_back(fits ? *same : other);
    node.before = same != nullptr ? same->before : other.indentation();
    node.after = same != nullptr ? same->after : "";
    node.count = form.sample;
    name_form(node, wanted, nodes.size() - 1);
    node.category = form.category;
  }
  return nodes;
}

// Where the target has just the source's forms, each keeps its place. Otherwise they all stand where the first did.
void StringFile::adapt_plurals(StringNode& parent, const std::string& target_language) const {
  std::map<std::string, std::map<std::string, StringNode*>> plurals;
  for (StringNode& child : parent.children) {
    adapt_plurals(child, target_language);
    if (!child.category.empty()) plurals[child.stem][child.category] = &child;
  }
  if (plurals.empty()) return;
  std::map<const StringNode*, std::vector<StringNode>> replacements;
  for (const auto& [stem, forms] : plurals) {
    if (!forms.contains("other")) continue;
    std::vector<StringNode> nodes = translated_forms(forms, target_language);
    const auto is_known = [&known = forms](const StringNode& node) { return known.contains(node.category); };
    const bool is_alike = nodes.size() == forms.size() && std::ranges::all_of(nodes, is_known);
    const StringNode* first = forms.at("other");
    for (const auto& [category, form] : forms) {
      replacements[form] = {};
      first = std::min<const StringNode*>(first, form);
    }
    for (StringNode& node : nodes) {
      const StringNode* const place = is_alike ? forms.at(node.category) : first;
      replacements[place].push_back(std::move(node));
    }
  }
  std::vector<StringNode> children;
  for (StringNode& child : parent.children) {
    const auto found = replacements.find(&child);
    std::ranges::move(found != replacements.end() ? std::span(found->second) : std::span(&child, 1),
                      std::back_inserter(children));
  }
  parent.children = std::move(children);
}

std::string StringFile::write() {
  place_notes();
  TreeWriter writer(separator_);
  writer.add(root);
  // Only what differs is an edit, since that gets the line ends of the file's first line.
  if (writer.text != stored.text()) stored.apply({{0, stored.text().size(), std::move(writer.text)}});
  return stored.bytes();
}

}  // namespace nmt::formats
