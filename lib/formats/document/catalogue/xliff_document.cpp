// Fills the targets of XLIFF 1.2 and 2 by edits of the file's text.
#include <algorithm>

#include "base/diagnostics.h"
#include "base/strings.h"
#include "formats/document/catalogue/catalogue_messages.h"
#include "formats/document/catalogue/earlier_work.h"
#include "formats/document/catalogue/xliff_inline.h"
#include "formats/document/catalogue/xliff_notes.h"
#include "formats/document/openers.h"
#include "text/language.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

text::StoredText read_xliff(const std::string& path) {
  text::StoredText stored(path);
  stored.decode(declared_xml_encoding(stored.text()));
  return stored;
}

class XliffDocument : public Document {
 public:
  XliffDocument(text::StoredText stored, DocumentOptions options, Displaced displaced)
      : stored_(std::move(stored)), options_(std::move(options)), root_(parse_xml(stored_.text(), stored_.name())) {
    displaced_ = displaced, marks_drafts_ = true;
    if (root_.local_name() != "xliff")
      fail("{} begins with {}, not 'xliff'; convert it to XLIFF", stored_.name(), text::quote(root_.name));
    const std::string_view version = root_.attribute("version");
    is_version_2_ = version.starts_with("2.") || (version.empty() && !root_.attribute("srcLang").empty());
    if (!is_version_2_ && !version.empty() && !version.starts_with("1."))
      fail("{} is XLIFF {}; export it as version 1.2 or 2.0", stored_.name(), text::quote(version));
    visit(root_, true);
    if (is_version_2_) set_language(root_, "trgLang", !slots_.empty());
    find_obstacles(units_, 2 * keys_ > units_.size() + other_units_);
  }

  std::string fill(size_t unit, std::span<const markup::Segment> translations) override {
    const Slot& slot = slots_[unit];
    const bool is_marked = slot.parts[0].place.is_marked;
    const CodeIds moved = is_marked ? moved_out_of_sentences(slot.source, slot.target) : CodeIds();
    std::vector<std::string> contents;
    for (size_t i = 0; i < slot.parts.size(); ++i) {
      const InlineText& source = slot.parts[i].text;
      if (std::string fault = source.fault_of(translations[i]); !fault.empty()) return fault;
      contents.push_back(storable(source.xml_of(translations[i], moved, is_version_2_), stored_));
    }
    is_filled_ = true;
    if (is_version_2_) retag(*slot.unit, marked_for_review(start_tag(*slot.unit), true));
    if (!is_version_2_ && is_from_memoq(*slot.unit)) retag(*slot.unit, marked_for_memoq(start_tag(*slot.unit)));
    for (const Part& part : slot.parts) {
      if (part.definition != nullptr) retag(*part.definition, marked_for_trados(start_tag(*part.definition)));
    }
    if (!is_marked) {
      write_target(slot, contents);
      return "";
    }
    if (!is_version_2_) retag(*slot.target, marked_for_review(start_tag(*slot.target), false));
    for (size_t i = 0; i < slot.parts.size(); ++i) {
      const XmlNode& target = *slot.parts[i].place.target;
      rewrite(target, start_tag(target), contents[i]);
    }
    return "";
  }

  bool annotate(size_t unit, std::string_view note) override {
    notes_[slots_[unit].notes].add_note(slots_[unit].segment, note);
    return true;
  }

  std::string finish() override {
    for (const UnitNotes& notes : notes_) notes.append_edits(stored_, is_filled_, edits_);
    std::vector<size_t> places;
    places.reserve(slots_.size());
    for (const Slot& slot : slots_) places.push_back(slot.source->begin);
    const std::vector<uint64_t> lines = stored_.apply(in_order(std::move(edits_)), places);
    for (size_t i = 0; i < units_.size(); ++i) units_[i].line = lines[i];
    return stored_.bytes();
  }

 private:
  struct Part {
    InlineText text;
    SourceAndTarget place;
    const XmlNode* definition;  // as in SegmentState
  };
  // A trans-unit of XLIFF 1.2, or a segment of XLIFF 2.
  struct Slot {
    const XmlNode *unit, *source, *target;  // the source is what holds the parts; the target may be null
    std::vector<Part> parts;
    size_t notes = 0, segment = 0;  // its place among notes_, and in those
  };

  std::string text_between(size_t begin, size_t end) const { return stored_.text().substr(begin, end - begin); }
  std::string start_tag(const XmlNode& element) const { return text_between(element.begin, element.inside); }
  void retag(const XmlNode& element, std::string tag) {
    edits_.push_back({element.begin, element.inside, std::move(tag)});
  }

  static bool says_translatable(const XmlNode& element, bool inherited) {
    return element.attribute("translate").empty() ? inherited : element.attribute("translate") != "no";
  }

  void visit(const XmlNode& element, bool translatable) {
    translatable = says_translatable(element, translatable);
    const std::string_view name = element.local_name();
    if (name == (is_version_2_ ? "unit" : "trans-unit")) return add_unit(element, Protection(element, translatable));
    if (!lists(" xliff file body group ", name)) return;
    const size_t before = slots_.size();
    for (const XmlNode& node : element.children) {
      if (node.prefix() == element.prefix()) visit(node, translatable);
    }
    if (name == "file" && !is_version_2_) set_language(element, "target-language", slots_.size() > before);
  }

  void set_language(const XmlNode& element, std::string_view attribute, bool has_work) {
    const std::string_view own = element.attribute(attribute), given = options_.language;
    if (!own.empty() && own != "und") {
      if (!given.empty() && !languages_agree(own, given)) {
        fail_usage(other_target_language, "{} line {} is for the language {}, not {}", stored_.name(), element.line,
                   text::quote(own), given);
      }
      if (has_work) take_language(own, element.line);
      return;
    }
    std::string language = options_.target_language();
    std::ranges::replace(language, '_', '-');
    if (!text::is_language_code(language)) {
      // XLIFF 2 requires the attribute once there is a target.
      if (!is_version_2_ || !has_work) return;
      warn(no_target_language, "{} names no target language, so it gets 'und', for undetermined", stored_.name());
      language = "und";
    } else if (has_work) {
      take_language(language, element.line);
    }
    retag(element, with_attribute(start_tag(element), attribute, language));
  }

  void take_language(std::string_view code, uint64_t line) {
    if (!text::is_language_code(code)) return;
    if (language_.empty()) language_ = code;
    if (text::is_same_language(language_, code)) return;
    fail_at({stored_.name(), line}, {},
            "is for the language {}, and an earlier part for {}; export each language as a file of its own",
            text::quote(code), text::quote(language_));
  }

  void add_unit(const XmlNode& unit, const Protection& protection) {
    notes_.emplace_back(unit);
    const std::string_view id = unit.attribute("id");
    if (!is_version_2_) return add_slot(unit, id, protection);
    for (const XmlNode& node : unit.children) {
      if (node.local_name() == "segment" && node.prefix() == unit.prefix()) add_slot(node, id, protection);
    }
  }

  void add_slot(const XmlNode& unit, std::string_view id, const Protection& protection) {
    const UnitStates states(unit);
    Slot slot{&unit, nullptr, unit.child("target")};
    bool has_draft = false;
    for (const SourceAndTarget& place : sentences_of(unit)) {
      const SegmentState state = states.of(*place.source);
      const bool is_lacking = state.lacks_translation(*place.source, place.target);
      has_draft |= !is_lacking && state.stage == Stage::machine;
      // A target that has other sentences, but no place for this one, is as somebody wanted it.
      if (!is_lacking || state.is_locked || state.stage == Stage::settled || is_empty(*place.source) ||
          (place.is_marked && place.target == nullptr))
        continue;
      InlineText text(*place.source, stored_.text(), protection);
      if (!text.is_protected()) slot.parts.push_back({std::move(text), place, state.definition});
    }
    if (const XmlNode* source = unit.child("source"); source != nullptr && source->children.size() == 1)
      keys_ += may_be_key(source->children[0].text);
    using enum UnitNotes::Earlier;
    slot.notes = notes_.size() - 1;
    slot.segment = notes_.back().add_segment(!slot.parts.empty() ? replaced : has_draft ? valid : outdated);
    if (slot.parts.empty()) {
      ++other_units_;
      return;
    }
    const XmlNode* const first = slot.parts[0].place.source;
    slot.source = first->local_name() == "mrk" ? unit.child("seg-source") : first;
    Unit& added = units_.emplace_back();
    added.key = id;
    for (const Part& part : slot.parts) added.sources.push_back(part.text.segment());
    slots_.push_back(std::move(slot));
  }

  // The start tag may be one like <target/>.
  void rewrite(const XmlNode& element, std::string tag, std::string_view content) {
    if (tag.ends_with("/>")) tag.erase(tag.size() - 2, 1);
    const std::string before = text_between(element.inside, element.outside);
    std::string asides;
    for (const text::Range& aside : find_xml_asides(before)) asides += aside.in(before);
    edits_.push_back({element.begin, element.end, fmt::format("{}{}{}</{}>", tag, asides, content, element.name)});
  }

  void write_target(const Slot& slot, const std::vector<std::string>& contents) {
    // What stands between the segments of a seg-source is copied.
    std::string content;
    size_t copied = slot.source->inside;
    for (size_t i = 0; i < slot.parts.size(); ++i) {
      content += text_between(copied, slot.parts[i].place.source->inside) + contents[i];
      copied = slot.parts[i].place.source->outside;
    }
    content += text_between(copied, slot.source->outside);

    const std::string name = fmt::format("{}target", slot.source->prefix());
    std::string tag = slot.target != nullptr ? start_tag(*slot.target) : fmt::format("<{}>", name);
    if (slot.target == nullptr && slot.source->attribute("xml:space") == "preserve")
      tag = with_attribute(tag, "xml:space", "preserve");
    if (!is_version_2_) tag = marked_for_review(tag, false);
    if (slot.target != nullptr) return rewrite(*slot.target, tag, content);
    const XmlNode& last = slot.unit->child("seg-source") != nullptr ? *slot.unit->child("seg-source") : *slot.source;
    const std::string indent = text_between(with_indent(last, stored_.text()), last.begin);
    edits_.push_back({last.end, last.end, fmt::format("{}{}{}</{}>", indent, tag, content, name)});
  }

  text::StoredText stored_;
  DocumentOptions options_;
  XmlNode root_;
  bool is_version_2_ = false, is_filled_ = false;
  std::vector<Slot> slots_;  // one for each unit
  std::vector<UnitNotes> notes_;
  size_t keys_ = 0;  // sources that may be keys
  std::vector<text::Edit> edits_;
};

}  // namespace

std::unique_ptr<Document> open_xliff_document(const std::string& path, const std::string& earlier,
                                              const DocumentOptions& options) {
  DocumentOptions chosen = options;
  text::StoredText stored = read_xliff(path);
  clear_xliff_template(stored, earlier, options);
  Document::Displaced displaced;
  if (!earlier.empty()) stored = merge_xliff(std::move(stored), read_xliff(earlier), chosen, displaced);
  return std::make_unique<XliffDocument>(std::move(stored), std::move(chosen), displaced);
}

}  // namespace nmt::formats
