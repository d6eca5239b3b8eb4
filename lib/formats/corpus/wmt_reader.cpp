#include <map>

#include "formats/corpus/xml_pairs.h"

namespace nmt::formats {
namespace {

void find_sentences(const XmlNode& element, std::vector<const XmlNode*>& found) {
  for (const XmlNode& node : element.children) {
    if (node.name == "seg") found.push_back(&node);
    if (node.name == "p") find_sentences(node, found);
  }
}

// A doc has a src, and a ref for each translator, who may have skipped some of it. The systems' hyp are left out.
class WmtReader : public XmlPairReader {
 public:
  using XmlPairReader::XmlPairReader;

 private:
  bool is_unit(std::span<const XmlNode> path) override {
    expect_root(path, "dataset");
    return path.back().name == "doc";
  }

  void visit(std::span<XmlNode> path) override {
    const XmlNode& document = path.back();
    const XmlNode* const source = document.child("src");
    if (source == nullptr) return;
    std::map<std::string_view, std::vector<Variant>> references;  // by the sentence's id
    std::vector<const XmlNode*> sentences;
    for (const XmlNode& node : document.children) {
      sentences.clear();
      if (node.name == "ref") find_sentences(node, sentences);
      for (const XmlNode* sentence : sentences) {
        std::vector<Variant>& variants = references[sentence->attribute("id")];
        if (!sentence->children.empty() && variants.size() < 100)
          variants.push_back({node.attribute("lang"), sentence});
      }
    }
    sentences.clear();
    find_sentences(*source, sentences);
    for (const XmlNode* sentence : sentences) {
      std::vector<Variant> variants = references[sentence->attribute("id")];
      variants.insert(variants.begin(), {source->attribute("lang"), sentence});
      add_unit(sentence->line, variants, source->attribute("lang"));
    }
  }
};

}  // namespace

std::unique_ptr<RecordReader> open_wmt(std::unique_ptr<text::BlockReader> reader, const RecordOptions& options) {
  return std::make_unique<WmtReader>(std::move(reader), options);
}

}  // namespace nmt::formats
