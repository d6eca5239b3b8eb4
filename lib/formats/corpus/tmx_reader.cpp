#include "base/error.h"
#include "base/strings.h"
#include "formats/corpus/xml_pairs.h"
#include "text/unicode.h"
#include "text/words.h"

namespace nmt::formats {
namespace {

class TmxReader : public XmlPairReader {
 public:
  using XmlPairReader::XmlPairReader;

 private:
  bool is_unit(std::span<const XmlNode> path) override {
    expect_root(path, "tmx");
    if (path.back().local_name() == "header") source_language_ = text::trim(path.back().attribute("srclang"));
    return path.back().local_name() == "tu";
  }

  void visit(std::span<XmlNode> path) override {
    XmlNode& unit = path.back();
    variants_.clear();
    for (XmlNode& node : unit.children) {
      if (node.local_name() != "tuv") continue;
      if (variants_.size() == 1000)
        fail_at({name(0), node.line}, {}, "is over the limit of 1,000 languages in a unit; check that it is TMX");
      variants_.push_back({text::trim(node.attribute_of_any_prefix("lang")), join_segments(node)});
    }
    const std::string_view own = text::trim(unit.attribute("srclang"));
    add_unit(unit.line, variants_, own.empty() ? source_language_ : own);
    uint64_t date = date_of(unit);
    for (const XmlNode& node : unit.children) date = std::max(date, date_of(node));
    set_date(date);
  }

  // They are written as 20240131T235959Z.
  static uint64_t date_of(const XmlNode& node) {
    std::string digits(node.attribute(node.attribute("changedate").empty() ? "creationdate" : "changedate"));
    std::erase_if(digits, [](char byte) { return !text::is_ascii_digit(byte); });
    digits.resize(14, '0');
    return to_number<uint64_t>(digits).value_or(0);
  }

  // The standard allows one seg, but some tools write more.
  static const XmlNode* join_segments(XmlNode& variant) {
    XmlNode* first = nullptr;
    for (XmlNode& node : variant.children) {
      if (node.local_name() != "seg") continue;
      if (first == nullptr) {
        first = &node;
      } else {
        first->children.push_back({.text = " "});
        first->children.push_back(std::move(node));
      }
    }
    return first;
  }

  std::string source_language_;
  std::vector<Variant> variants_;
};

}  // namespace

std::unique_ptr<RecordReader> open_tmx(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options) {
  return std::make_unique<TmxReader>(std::move(reader), options);
}

}  // namespace nmt::formats
