#include "formats/corpus/xml_pairs.h"
#include "formats/xml/xliff_terms.h"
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
Drop drop_of(const SourceAndTarget& sentence, const SegmentState& state) {
  if (state.is_locked) return Drop::locked;
  if (sentence.target == nullptr || is_empty(*sentence.target) || state.stage >= Stage::translated) return Drop::none;
  return state.stage != Stage::initial || state.lacks_translation(*sentence.source, sentence.target) ? Drop::fuzzy
                                                                                                     : Drop::none;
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
    const bool is_locked = inherited(path, "translate") == "no";
    const UnitStates states(unit);
    for (const SourceAndTarget& sentence : sentences_of(unit)) {
      pair[0].element = sentence.source;
      pair[1].element = sentence.target;
      add_unit(unit.line, pair, "", is_locked ? Drop::locked : drop_of(sentence, states.of(*sentence.source)));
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
