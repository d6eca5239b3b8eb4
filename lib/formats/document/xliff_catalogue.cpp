#include "formats/document/xliff_catalogue.h"

#include <algorithm>

#include "base/diagnostics.h"
#include "base/error.h"
#include "formats/corpus/records.h"
#include "formats/xml/xliff_inline.h"
#include "formats/xml/xml_tree.h"
#include "text/language.h"
#include "text/stored_text.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

bool is_empty(const XmlNode& element) {
  return std::ranges::all_of(element.children,
                             [](const XmlNode& node) { return node.is_text() && text::is_blank(node.text); });
}

// Somebody has decided that the target is right, even if it is empty.
bool is_settled(const XmlNode& element) {
  const std::string_view state = element.attribute("state");
  return state == "final" || state == "signed-off" || state == "reviewed" || element.attribute("approved") == "yes";
}

class XliffCatalogue : public Catalogue {
 public:
  XliffCatalogue(const std::string& path, std::string language) : stored_(path), language_(std::move(language)) {
    std::ranges::replace(language_, '_', '-');
    stored_.decode(declared_xml_encoding(stored_.text()));
    root_ = parse_xml(stored_.text(), stored_.name());
    if (root_.local_name() != "xliff")
      fail("{} begins with {}, not 'xliff'; convert it to XLIFF", stored_.name(), text::quote(root_.name));
    const std::string_view version = root_.attribute("version");
    is_version_2_ = version.starts_with("2.") || (version.empty() && !root_.attribute("srcLang").empty());
    if (!is_version_2_ && !version.empty() && !version.starts_with("1."))
      fail("{} is XLIFF {}; export it as version 1.2 or 2.0", stored_.name(), text::quote(version));
    visit(root_, true);
    if (is_version_2_) set_language(root_, "trgLang");
  }

  bool fill(size_t entry, std::span<const std::string> translations) override {
    const Slot& slot = slots_[entry];
    std::vector<std::string> contents;
    for (size_t i = 0; i < slot.parts.size(); ++i) {
      const std::optional<std::string> xml = slot.parts[i].source.restore(translations[i]);
      if (!xml) return false;
      contents.push_back(storable(*xml));
    }
    if (slot.parts[0].target != nullptr) {
      edits_.push_back({slot.target->begin, slot.target->inside, for_review(start_tag(*slot.target))});
      for (size_t i = 0; i < slot.parts.size(); ++i) edits_.push_back(with_content(*slot.parts[i].target, contents[i]));
    } else {
      write_target(slot, contents);
    }
    return true;
  }

  std::string finish() override { return stored_.edited(edits_); }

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
      if (!translatable || !add_slot(element)) ++other_entries_;
      return;
    }
    if (name == "file" && !is_version_2_) set_language(element, "target-language");
    if (name != "xliff" && name != "file" && name != "body" && name != "group" && name != "unit") return;
    for (const XmlNode& node : element.children) {
      if (node.prefix() == element.prefix()) visit(node, translatable);
    }
  }

  void set_language(const XmlNode& element, std::string_view attribute) {
    const std::string_view own = element.attribute(attribute);
    if (!own.empty()) {
      if (language_.empty() || text::matches_language(own, language_) || text::matches_language(language_, own)) return;
      fail_usage("{} line {} is for the language {}, not {}; leave out --language", stored_.name(), element.line,
                 text::quote(own), language_);
    }
    if (language_.empty()) {
      // XLIFF 2 requires the attribute once there is a target.
      if (!is_version_2_ || slots_.empty()) return;
      warn("{} names no target language, so it gets 'und', for undetermined; give --language", stored_.name());
      language_ = "und";
    }
    edits_.push_back({element.begin, element.inside, with_attribute(start_tag(element), attribute, language_)});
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
    for (const XmlNode* target : segments_of(slot.target)) {
      const auto source = std::ranges::find(sources, target->attribute("mid"),
                                            [](const XmlNode* each) { return each->attribute("mid"); });
      if (source != sources.end() && is_empty(*target)) add_part(*source, target);
    }
    if (slot.parts.empty()) return false;
    Entry& entry = empty_entries_.emplace_back(Entry{slot.source->line});
    for (const Part& part : slot.parts) entry.sources.push_back(part.source.text());
    slots_.push_back(std::move(slot));
    return true;
  }

  // Characters that the file's encoding lacks become references.
  std::string storable(std::string_view xml) const {
    if (stored_.is_unicode() || stored_.can_store(xml)) return std::string(xml);
    std::string result;
    while (!xml.empty()) {
      const std::string_view character = xml.substr(0, text::character_size(xml[0]));
      const auto code = static_cast<uint32_t>(text::take_character(xml));
      result += code < 0x80 || stored_.can_store(character) ? std::string(character) : fmt::format("&#x{:X};", code);
    }
    return result;
  }

  // The start tag of a target in XLIFF 1.2, or of a segment in XLIFF 2.
  std::string for_review(const std::string& tag) const {
    if (is_version_2_)
      return with_attribute(with_attribute(tag, "state", "translated"), "subState", "nmt:needs-review");
    return with_attribute(with_attribute(tag, "state", "needs-review-translation"), "state-qualifier", "mt-suggestion");
  }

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
  std::string language_;
  XmlNode root_;
  bool is_version_2_ = false;
  std::vector<Slot> slots_;  // one for each empty entry
  std::vector<text::Edit> edits_;
};

}  // namespace

std::unique_ptr<Catalogue> open_xliff_catalogue(const std::string& path, const std::string& language) {
  return std::make_unique<XliffCatalogue>(path, language);
}

}  // namespace nmt::formats
