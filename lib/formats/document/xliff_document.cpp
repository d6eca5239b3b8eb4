
#include <algorithm>
#include <map>

#include "base/diagnostics.h"
#include "base/error.h"
#include "formats/document/earlier_work.h"
#include "formats/document/openers.h"
#include "formats/document/xliff_inline.h"
#include "text/language.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

text::StoredText read_xliff(const std::string& path) {
  text::StoredText stored(path);
  stored.decode(declared_xml_encoding(stored.text()));
  return stored;
}

// Somebody has decided that the target is right, even if it is empty.
bool is_settled(const XmlNode& element) {
  const std::string_view state = element.attribute("state");
  return state == "final" || state == "signed-off" || state == "reviewed" || element.attribute("approved") == "yes";
}

class XliffDocument : public Document {
 public:
  XliffDocument(text::StoredText stored, DocumentOptions options)
      : stored_(std::move(stored)), options_(std::move(options)), root_(parse_xml(stored_.text(), stored_.name())) {
    if (root_.local_name() != "xliff")
      fail("{} begins with {}, not 'xliff'; convert it to XLIFF", stored_.name(), text::quote(root_.name));
    const std::string_view version = root_.attribute("version");
    is_version_2_ = version.starts_with("2.") || (version.empty() && !root_.attribute("srcLang").empty());
    if (!is_version_2_ && !version.empty() && !version.starts_with("1."))
      fail("{} is XLIFF {}; export it as version 1.2 or 2.0", stored_.name(), text::quote(version));
    visit(root_, true);
    if (is_version_2_) set_language(root_, "trgLang");
  }

  std::string fill(size_t unit, std::span<const markup::Segment> translations) override {
    const Slot& slot = slots_[unit];
    std::vector<std::string> contents;
    for (size_t i = 0; i < slot.parts.size(); ++i)
      contents.push_back(storable(slot.parts[i].source.xml_of(translations[i]), stored_));
    if (slot.parts[0].target != nullptr) {
      edits_.push_back({slot.target->begin, slot.target->inside, for_review(start_tag(*slot.target))});
      for (size_t i = 0; i < slot.parts.size(); ++i) edits_.push_back(with_content(*slot.parts[i].target, contents[i]));
    } else {
      write_target(slot, contents);
    }
    return "";
  }

  std::string finish() override {
    std::vector<size_t> places;
    places.reserve(slots_.size());
    for (const Slot& slot : slots_) places.push_back(slot.source->begin);
    const std::vector<uint64_t> lines = stored_.apply(edits_, places);
    for (size_t i = 0; i < units_.size(); ++i) units_[i].line = lines[i];
    return stored_.bytes();
  }

 private:
  struct Part {
    InlineText source;
    const XmlNode* original;  // the element that holds the source
    const XmlNode* target;    // an empty segment of a target that is there; null if the whole target is to be written
  };
  // A trans-unit of XLIFF 1.2, or a segment of XLIFF 2.
  struct Slot {
    const XmlNode *unit, *source, *target;  // the source is the seg-source if there is one; the target may be null
    std::vector<Part> parts;
  };

  std::string text_between(size_t begin, size_t end) const { return stored_.text().substr(begin, end - begin); }
  std::string start_tag(const XmlNode& element) const { return text_between(element.begin, element.inside); }

  void visit(const XmlNode& element, bool translatable) {
    if (!element.attribute("translate").empty()) translatable = element.attribute("translate") != "no";
    const std::string_view name = element.local_name();
    if (name == (is_version_2_ ? "segment" : "trans-unit")) {
      if (!translatable || !add_slot(element)) ++other_units_;
      return;
    }
    if (name == "file" && !is_version_2_) set_language(element, "target-language");
    if (name != "xliff" && name != "file" && name != "body" && name != "group" && name != "unit") return;
    for (const XmlNode& node : element.children) {
      if (node.prefix() == element.prefix()) visit(node, translatable);
    }
  }

  void set_language(const XmlNode& element, std::string_view attribute) {
    const std::string_view own = element.attribute(attribute), given = options_.language;
    if (!own.empty() && own != "und") {
      if (given.empty() || text::matches_language(own, given) || text::matches_language(given, own)) return;
      fail_usage(other_target_language, "{} line {} is for the language {}, not {}", stored_.name(), element.line,
                 text::quote(own), given);
    }
    std::string language(given.empty() ? options_.usual_language : given);
    std::ranges::replace(language, '_', '-');
    if (!text::is_language_code(language)) {
      // XLIFF 2 requires the attribute once there is a target.
      if (!is_version_2_ || slots_.empty()) return;
      warn(no_target_language, "{} names no target language, so it gets 'und', for undetermined", stored_.name());
      language = "und";
    }
    edits_.push_back({element.begin, element.inside, with_attribute(start_tag(element), attribute, language)});
  }

  // False if the unit has nothing to fill.
  bool add_slot(const XmlNode& unit) {
    const XmlNode* const segmented = unit.child("seg-source");
    Slot slot{&unit, segmented != nullptr ? segmented : unit.child("source"), unit.child("target")};
    if (slot.source == nullptr || is_settled(unit) || (slot.target != nullptr && is_settled(*slot.target)))
      return false;
    std::vector<const XmlNode*> sources = segments_of(segmented);
    const auto add_part = [&](const XmlNode* source, const XmlNode* target) {
      if (!is_empty(*source)) slot.parts.push_back({InlineText(*source, stored_.text()), source, target});
    };
    if (slot.target == nullptr || is_empty(*slot.target)) {
      if (sources.empty()) sources = {slot.source};
      for (const XmlNode* source : sources) add_part(source, nullptr);
    }
    std::map<std::string_view, const XmlNode*> by_id;
    for (const XmlNode* source : sources) by_id.emplace(source->attribute("mid"), source);
    for (const XmlNode* target : segments_of(slot.target)) {
      const auto source = by_id.find(target->attribute("mid"));
      if (source != by_id.end() && is_empty(*target)) add_part(source->second, target);
    }
    if (slot.parts.empty()) return false;
    Unit& added = units_.emplace_back();
    for (const Part& part : slot.parts) added.sources.push_back(part.source.segment());
    slots_.push_back(std::move(slot));
    return true;
  }

  std::string for_review(const std::string& tag) const { return marked_for_review(tag, is_version_2_); }

  // An element from its start tag, which may be one like <target/>.
  static std::string element_of(std::string tag, std::string_view name, std::string_view content) {
    if (tag.ends_with("/>")) tag.erase(tag.size() - 2, 1);
    return fmt::format("{}{}</{}>", tag, content, name);
  }

  text::Edit with_content(const XmlNode& element, std::string_view content) const {
    return {element.begin, element.end, element_of(start_tag(element), element.name, content)};
  }

  void write_target(const Slot& slot, const std::vector<std::string>& contents) {
    // What stands between the segments of a seg-source is copied.
    std::string content;
    size_t copied = slot.source->inside;
    for (size_t i = 0; i < slot.parts.size(); ++i) {
      content += text_between(copied, slot.parts[i].original->inside) + contents[i];
      copied = slot.parts[i].original->outside;
    }
    content += text_between(copied, slot.source->outside);

    const std::string name = fmt::format("{}target", slot.source->prefix());
    std::string tag = slot.target != nullptr ? start_tag(*slot.target) : fmt::format("<{}>", name);
    if (slot.target == nullptr && slot.source->attribute("xml:space") == "preserve")
      tag = with_attribute(tag, "xml:space", "preserve");
    if (is_version_2_) edits_.push_back({slot.unit->begin, slot.unit->inside, for_review(start_tag(*slot.unit))});
    const std::string target = element_of(is_version_2_ ? tag : for_review(tag), name, content);
    if (slot.target != nullptr) {
      edits_.push_back({slot.target->begin, slot.target->end, target});
    } else {
      const size_t indent = stored_.text().find_last_not_of(" \t", slot.source->begin - 1);
      const bool starts_line = stored_.text()[indent] == '\n';
      edits_.push_back(
          {slot.source->end, slot.source->end, (starts_line ? text_between(indent, slot.source->begin) : "") + target});
    }
  }

  text::StoredText stored_;
  DocumentOptions options_;
  XmlNode root_;
  bool is_version_2_ = false;
  std::vector<Slot> slots_;  // one for each unit
  std::vector<text::Edit> edits_;
};

}  // namespace

std::unique_ptr<Document> open_xliff_document(const std::string& path, const std::string& earlier,
                                              const DocumentOptions& options) {
  DocumentOptions chosen = options;
  text::StoredText stored = read_xliff(path);
  if (!earlier.empty()) stored = merge_xliff(std::move(stored), read_xliff(earlier), chosen);
  return std::make_unique<XliffDocument>(std::move(stored), std::move(chosen));
}

}  // namespace nmt::formats
