#include "formats/xml/xliff_terms.h"

#include <algorithm>

#include "base/strings.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

std::optional<Stage> standard_stage(const XmlNode& unit) {
  const XmlNode* const target = unit.child("target");
  const XmlNode& holder = target != nullptr && !target->attribute("state").empty() ? *target : unit;
  const std::string_view state = holder.attribute("state");
  if (lists(" final signed-off reviewed ", state) || unit.attribute("approved") == "yes") return Stage::settled;
  if (state.empty()) return std::nullopt;
  if (state == "new" || state == "initial") return Stage::initial;
  if (state == "needs-translation") return Stage::wanted;
  if (state == "translated"
          ? holder.attribute("subState") == "nmt:needs-review"
          : state == "needs-review-translation" && holder.attribute("state-qualifier") == "mt-suggestion")
    return Stage::machine;
  const bool is_draft = state.starts_with("needs-") || holder.attribute("subState").ends_with(":needs-review");
  return is_draft ? Stage::draft : Stage::translated;
}

Stage memoq_stage(std::string_view status) {
  if (status == "NotStarted") return Stage::wanted;
  if (status == "MachineTranslated") return Stage::machine;
  if (lists(" PreTranslated PartiallyEdited AssembledFromFragments Rejected ", status)) return Stage::draft;
  return status == "Proofread" || status.starts_with("Reviewer") ? Stage::settled : Stage::translated;
}

Stage trados_stage(const XmlNode& definition) {
  const std::string_view level = definition.attribute("conf");
  if (level.empty() || level == "Unspecified") return Stage::wanted;
  if (level == "Draft" && lists(" mt nmt ", definition.attribute("origin"))) return Stage::machine;
  if (level == "Draft" || level.starts_with("Rejected")) return Stage::draft;
  return level.starts_with("Approved") ? Stage::settled : Stage::translated;
}

bool says_locked(const XmlNode& element) {
  return lists(" locked true yes 1 ", element.attribute_of_any_prefix("locked"));
}

std::string_view angular_id(const XmlNode& code) { return code.local_name() == "x" ? code.attribute("id") : ""; }

}  // namespace

bool SegmentState::lacks_translation(const XmlNode& source, const XmlNode* target) const {
  if (target == nullptr || is_empty(*target)) return true;
  if (stage > Stage::wanted) return false;
  std::string original, translation;
  source.append_text(original);
  target->append_text(translation);
  return text::trim(original) == text::trim(translation);
}

UnitStates::UnitStates(const XmlNode& unit) {
  const std::optional<Stage> standard = standard_stage(unit);
  whole_ = {standard.value_or(Stage::translated), says_locked(unit)};
  if (is_from_memoq(unit) && standard != Stage::settled) whole_.stage = memoq_stage(unit.attribute("mq:status"));
  for (const XmlNode& node : unit.children) {
    if (node.local_name() != "seg-defs") continue;
    for (const XmlNode& definition : node.children) definitions_.emplace(definition.attribute("id"), &definition);
  }
  definitions_.erase("");
}

SegmentState UnitStates::of(const XmlNode& source) const {
  // The halves of a sentence that was split are "1 a" in their definitions.
  std::string id(source.attribute("mid"));
  if (const size_t at = id.find("_x0020_"); at != std::string::npos) id.replace(at, 7, " ");
  const auto found = definitions_.find(id);
  if (found == definitions_.end()) return whole_;
  const XmlNode& definition = *found->second;
  return {whole_.stage == Stage::settled ? Stage::settled : trados_stage(definition),
          whole_.is_locked || says_locked(definition), &definition};
}

std::string marked_for_review(const std::string& tag, bool is_version_2) {
  if (is_version_2) return with_attribute(with_attribute(tag, "state", "translated"), "subState", "nmt:needs-review");
  return with_attribute(with_attribute(tag, "state", "needs-review-translation"), "state-qualifier", "mt-suggestion");
}

std::string marked_for_trados(const std::string& tag) {
  return with_attribute(with_attribute(with_attribute(tag, "conf", "Draft"), "origin", "mt"), "origin-system",
                        "nmt-translate");
}

std::string marked_for_memoq(const std::string& tag) { return with_attribute(tag, "mq:status", "MachineTranslated"); }

std::vector<SourceAndTarget> sentences_of(const XmlNode& unit) {
  const XmlNode *const segmented = unit.child("seg-source"), *const target = unit.child("target");
  const XmlNode* const source = unit.child("source") != nullptr ? unit.child("source") : segmented;
  if (source == nullptr) return {};
  const std::vector<const XmlNode*> sources = segments_of(segmented);
  // A target may have its sentences in another order.
  std::map<std::string_view, const XmlNode*> targets;
  for (const XmlNode* sentence : segments_of(target)) targets[sentence->attribute("mid")] = sentence;
  if (sources.empty() || (targets.empty() && target != nullptr && !is_empty(*target))) return {{source, target, false}};
  std::vector<SourceAndTarget> sentences;
  for (const XmlNode* sentence : sources) {
    const auto found = targets.find(sentence->attribute("mid"));
    sentences.push_back(
        {sentence, found != targets.end() ? std::exchange(found->second, nullptr) : nullptr, !targets.empty()});
  }
  return sentences;
}

bool is_empty(const XmlNode& element) {
  return std::ranges::all_of(element.children,
                             [](const XmlNode& node) { return node.is_text() && text::is_blank(node.text); });
}

bool begins_span(const XmlNode& code) {
  return lists(" bpt bx sc sm ", code.local_name()) || angular_id(code).starts_with("START_");
}

bool ends_span(const XmlNode& code) {
  return lists(" ept ex ec em ", code.local_name()) || angular_id(code).starts_with("CLOSE_");
}

std::string_view span_key(const XmlNode& code) {
  // CLOSE_LINK also ends START_LINK_1.
  if (const std::string_view id = angular_id(code); !id.empty()) {
    const std::string_view name = id.substr(id.find('_') + 1), stem = strip_back(name, "0123456789");
    return stem.ends_with('_') ? stem.substr(0, stem.size() - 1) : name;
  }
  for (const char* name : {"startRef", "rid"}) {
    if (!code.attribute(name).empty()) return code.attribute(name);
  }
  return code.attribute("id");
}

}  // namespace nmt::formats
