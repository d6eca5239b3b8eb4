#include <algorithm>
#include <map>

#include "formats/corpus/xml_pairs.h"
#include "text/language.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

// The value of the innermost element that has the attribute.
std::string_view inherited(std::span<const XmlNode> path, std::string_view attribute) {
  for (size_t i = path.size(); i-- > 0;) {
    if (!path[i].attribute(attribute).empty()) return text::trim(path[i].attribute(attribute));
  }
  return "";
}

// Tools fill a new target with a copy of its source, or with a guess that awaits review.
bool is_draft(const XmlNode& unit, const XmlNode* source, const XmlNode* target) {
  if (source == nullptr || target == nullptr) return false;
  const std::string_view state =
      target->attribute("state").empty() ? unit.attribute("state") : target->attribute("state");
  if (state.starts_with("needs-") || unit.attribute("subState").ends_with(":needs-review")) return true;
  if (state != "new" && state != "initial") return false;
  std::string original, translation;
  source->append_text(original);
  target->append_text(translation);
  return original == translation;
}

class XliffReader : public XmlPairReader {
 public:
  XliffReader(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options)
      : XmlPairReader(std::move(reader), options), asked_(options.languages) {}

 private:
  bool is_unit(std::span<const XmlNode> path) override {
    expect_root(path, "xliff");
    const XmlNode& node = path.back();
    return node.prefix() == path[0].prefix() && (node.local_name() == "trans-unit" || node.local_name() == "segment");
  }

  void visit(std::span<XmlNode> path) override {
    const XmlNode &unit = path.back(), *source = unit.child("source"), *target = unit.child("target");
    if (unit.attribute("restype") == "x-gettext-domain-header") return;
    std::array<Variant, 2> pair{{{language(path, "source-language", "srcLang", source), source},
                                 {language(path, "target-language", "trgLang", target), target}}};
    name_missing_languages(pair);
    const Drop drop = inherited(path, "translate") == "no" ? Drop::locked
                      : is_draft(unit, source, target)     ? Drop::fuzzy
                                                           : Drop::none;
    // Trados and others part a paragraph into sentences, which a target may put in another order.
    const std::vector<const XmlNode*> sentences = segments_of(unit.child("seg-source"));
    std::map<std::string_view, const XmlNode*> translations;
    for (const XmlNode* segment : segments_of(target)) translations[segment->attribute("mid")] = segment;
    if (sentences.empty() || translations.empty()) return add_unit(unit.line, pair, "", drop);
    for (const XmlNode* sentence : sentences) {
      pair[0].element = sentence;
      pair[1].element = translations[sentence->attribute("mid")];
      add_unit(unit.line, pair, "", drop);
    }
  }

  static std::string_view language(std::span<const XmlNode> path, const char* in_1, const char* in_2,
                                   const XmlNode* text) {
    const std::string_view declared = inherited(path, in_1).empty() ? inherited(path, in_2) : inherited(path, in_1);
    return declared.empty() && text != nullptr ? text::trim(text->attribute("xml:lang")) : declared;
  }

  // Many tools leave out the target's.
  void name_missing_languages(std::array<Variant, 2>& pair) {
    for (size_t side = 0; side < 2; ++side) {
      std::string& last = last_languages_[side];
      if (!pair[side].language.empty()) {
        last = pair[side].language;
      } else if (!asked_.empty()) {
        last = asked_[text::matches_language(pair[1 - side].language, asked_[side]) ? 1 - side : side];
      }
      pair[side].language = last;
    }
  }

  std::vector<std::string> asked_;
  std::array<std::string, 2> last_languages_{"source", "target"};
};

}  // namespace

std::unique_ptr<RecordReader> open_xliff(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options) {
  return std::make_unique<XliffReader>(std::move(reader), options);
}

}  // namespace nmt::formats
