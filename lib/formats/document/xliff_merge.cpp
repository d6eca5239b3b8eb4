// Prepares the XLIFF file to be filled: from a template, and with the work in an earlier output.
#include <algorithm>
#include <map>

#include "base/strings.h"
#include "formats/document/earlier_work.h"
#include "formats/document/xliff_inline.h"
#include "text/language.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

constexpr std::string_view comment_start = "<!-- No longer in the source:\n";

// What is kept or replaced as a whole: the units, and each file's header or notes.
void find_parts(const XmlNode& element, std::vector<const XmlNode*>& parts) {
  for (const XmlNode& node : element.children) {
    const std::string_view name = node.local_name();
    const bool is_part =
        name == "trans-unit" || name == "unit" || name == "header" || name == "notes" || name == "note";
    is_part ? parts.push_back(&node) : find_parts(node, parts);
  }
}

bool is_unit(const XmlNode& part) { return part.local_name().ends_with("unit"); }

// The text and the inline codes of a unit's source, however it is cut into segments.
void append_source(const XmlNode& element, bool is_inside, std::string& to) {
  for (const XmlNode& node : element.children) {
    const std::string_view name = node.local_name();
    if (is_inside && name != "mrk")
      to += node.is_text() ? node.text : fmt::format("\1{} {}\1", name, node.attribute("id"));
    if (is_inside || name == "source" || name == "segment" || name == "ignorable")
      append_source(node, is_inside || name == "source", to);
  }
}

std::string key_of(const XmlNode& part) {
  std::string key = fmt::format("{} {}\2", part.local_name(), part.attribute("id"));
  if (is_unit(part)) append_source(part, false, key);
  return key;
}

enum class Work : uint8_t { none, draft, reviewed };

Work work_in(const XmlNode& unit) {
  Work most = Work::none;
  for (const XmlNode& node : unit.children) {
    if (node.local_name() == "segment") most = std::max(most, work_in(node));
  }
  const UnitStates states(unit);
  for (const SourceAndTarget& sentence : sentences_of(unit)) {
    const SegmentState state = states.of(*sentence.source);
    if (!state.lacks_translation(*sentence.source, sentence.target))
      most = std::max(most, state.stage == Stage::machine ? Work::draft : Work::reviewed);
  }
  return most;
}

// With the states that they gave their units.
void remove_targets(const XmlNode& element, const std::string& document, std::vector<text::Edit>& edits) {
  for (const XmlNode& node : element.children) {
    const std::string_view name = node.local_name();
    if (name == "target") edits.push_back({with_indent(node, document), node.end, ""});
    if (!lists(" file body group trans-unit unit segment ", name)) continue;
    const bool is_approved = node.attribute("approved") == "yes";
    if (is_approved || !node.attribute("state").empty()) {
      const std::string tag = document.substr(node.begin, node.inside - node.begin);
      edits.push_back({node.begin, node.inside,
                       is_approved ? with_attribute(tag, "approved", "no") : with_attribute(tag, "state", "initial")});
    }
    remove_targets(node, document, edits);
  }
}

std::string_view language_of(const XmlNode& root) {
  const XmlNode* const file = root.child("file");
  return file != nullptr && root.attribute("trgLang").empty() ? file->attribute("target-language")
                                                              : root.attribute("trgLang");
}

// XML allows no two dashes in a comment.
std::string as_comment(std::string xml) {
  for (size_t at = 0; (at = xml.find("--", at)) != std::string::npos;) xml.replace(at + 1, 1, "&#45;");
  return fmt::format("{}{}\n-->\n", comment_start, xml);
}

// Those that as_comment() has made before.
std::string comments_in(std::string_view text) {
  std::string all;
  for (size_t at = 0; (at = text.find(comment_start.substr(0, comment_start.size() - 1), at)) != std::string::npos;
       ++at)
    all.append(text.substr(at, text.find("-->", at) - at)) += "-->\n";
  return all;
}

}  // namespace

void clear_xliff_template(text::StoredText& input, const std::string& earlier, const DocumentOptions& options) {
  const XmlNode root = parse_xml(input.text(), input.name());
  std::vector<text::Edit> edits;
  const auto clear = [&](const XmlNode& element, const char* source, const char* target) {
    const std::string_view own = element.attribute(target);
    if (!text::is_same_code(own, element.attribute(source)) || !replaces_language(input.name(), own, earlier, options))
      return;
    const std::string tag = input.text().substr(element.begin, element.inside - element.begin);
    edits.push_back({element.begin, element.inside, with_attribute(tag, target, "und")});
    remove_targets(element, input.text(), edits);
  };
  clear(root, "srcLang", "trgLang");
  if (edits.empty()) {
    for (const XmlNode& file : root.children) clear(file, "source-language", "target-language");
  }
  input.apply(std::move(edits));
}

text::StoredText merge_xliff(text::StoredText input, text::StoredText earlier, DocumentOptions& options) {
  const XmlNode ours = parse_xml(input.text(), input.name()), theirs = parse_xml(earlier.text(), earlier.name());
  std::vector<const XmlNode*> parts, old;
  find_parts(ours, parts);
  find_parts(theirs, old);
  const bool has_own_work =
      std::ranges::any_of(old, [](const XmlNode* part) { return work_in(*part) == Work::reviewed; });
  if (!is_for_same_language(earlier, language_of(theirs), has_own_work, language_of(ours), options)) return input;
  if (!language_of(theirs).empty() && language_of(theirs) != "und") options.usual_language = language_of(theirs);

  const auto xml_of = [&](const XmlNode& part) {
    return storable(earlier.text().substr(part.begin, part.end - part.begin), input);
  };
  std::multimap<std::string, const XmlNode*> unused;
  for (const XmlNode* part : old) unused.emplace(key_of(*part), part);
  std::vector<text::Edit> edits;
  bool is_same = std::ranges::count_if(parts, [](auto* part) { return is_unit(*part); }) ==
                 std::ranges::count_if(old, [](auto* part) { return is_unit(*part); });
  for (const XmlNode* part : parts) {
    const auto [found, end] = unused.equal_range(key_of(*part));
    const bool keeps = found != end && work_in(*found->second) >= work_in(*part);
    if (keeps) edits.push_back({part->begin, part->end, xml_of(*found->second)});
    if (found != end) unused.erase(found);
    is_same = is_same && (keeps || !is_unit(*part));
  }
  if (is_same) return earlier;
  std::string comments = storable(comments_in(earlier.text()), input);
  for (const auto& [key, part] : unused) {
    if (!is_unit(*part) || work_in(*part) != Work::none) comments += as_comment(xml_of(*part));
  }
  edits.push_back({ours.outside, ours.outside, comments});
  // The units may use the prefixes of the tool that they were reviewed with.
  std::string tag = input.text().substr(ours.begin, ours.inside - ours.begin);
  for (const auto& [name, value] : theirs.attributes) {
    if (name.starts_with("xmlns:") && ours.attribute(name).empty()) tag = with_attribute(tag, name, escape_xml(value));
  }
  edits.push_back({ours.begin, ours.inside, tag});
  input.apply(std::move(edits));
  return input;
}

}  // namespace nmt::formats
