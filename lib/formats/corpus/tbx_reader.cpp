// Reads a termbase. Each term of the source language is paired with the best one of the target language.
#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "formats/corpus/xml_pairs.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

class TbxReader : public XmlPairReader {
 public:
  using XmlPairReader::XmlPairReader;

 private:
  enum class Usage : uint8_t { preferred, admitted, forbidden };
  struct Term {
    const XmlNode* element;
    Usage usage;
  };

  bool is_unit(std::span<const XmlNode> path) override {
    if (path[0].local_name() != "martif") expect_root(path, "tbx");
    return lists(" termEntry conceptEntry ", path.back().local_name());
  }

  void visit(std::span<XmlNode> path) override {
    const XmlNode& entry = path.back();
    std::vector<Variant> variants;
    std::vector<std::vector<Term>> terms;
    for (const XmlNode& node : entry.children) {
      if (!lists(" langSet langSec ", node.local_name())) continue;
      if (variants.size() == 1000)
        fail_at({name(0), node.line}, {}, "is over the limit of 1,000 languages in an entry; check that it is TBX");
      find_terms(node, terms.emplace_back());
      std::ranges::stable_sort(terms.back(), {}, &Term::usage);
      const bool has_one = !terms.back().empty() && terms.back()[0].usage != Usage::forbidden;
      variants.push_back(
          {text::trim(node.attribute_of_any_prefix("lang")), has_one ? terms.back()[0].element : nullptr});
    }
    const std::string_view source_language = text::trim(path[0].attribute("xml:lang"));
    add_unit(entry.line, variants, source_language);
    // A text may use any term of the source language, even a forbidden one.
    const Variant* const source = source_among(variants);
    if (source == nullptr) return;
    const size_t index = source - variants.data();
    const XmlNode* const first = source->element;
    for (const Term& term : terms[index]) {
      variants[index].element = term.element;
      if (term.element != first) add_unit(term.element->line, variants, source_language);
    }
  }

  // A term stands in a tig, a termSec or an ntig's termGrp, with the notes on it.
  static void find_terms(const XmlNode& group, std::vector<Term>& found) {
    const XmlNode* const term = group.child("term");
    if (term != nullptr) return found.push_back({term, usage_in(group)});
    for (const XmlNode& node : group.children) find_terms(node, found);
  }

  static Usage usage_in(const XmlNode& group) {
    for (const XmlNode& node : group.children) {
      const XmlNode* const note = node.local_name() == "termNoteGrp" ? node.child("termNote") : &node;
      if (note == nullptr ||
          !lists(" administrativeStatus normativeAuthorization usageStatus ", note->attribute("type")))
        continue;
      std::string status;
      note->append_text(status);
      for (const char* word : {"deprecated", "superseded", "notRecommended", "obsolete", "forbidden"}) {
        if (contains(status, word)) return Usage::forbidden;
      }
      if (contains(status, "preferred")) return Usage::preferred;
    }
    return Usage::admitted;
  }
};

}  // namespace

std::unique_ptr<RecordReader> open_tbx(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options) {
  return std::make_unique<TbxReader>(std::move(reader), options);
}

}  // namespace nmt::formats
