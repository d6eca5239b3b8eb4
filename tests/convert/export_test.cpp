#include "convert/export.h"

#include <doctest/doctest.h>

#include "support/word_lexicon.h"
#include "tokenizer/sentencepiece_file.h"
#include "tokenizer/tokenizer.h"

using namespace nmt;
using namespace nmt::convert;

TEST_CASE("export: the obstacle names what transformers cannot reproduce") {
  const std::string pieces = tokenizer::write_sentencepiece_file({"<2de>"}, {"▁a", "▁", "a"});
  const tokenizer::Lexicon whole(tokenizer::Tokenizer::parse(pieces, "pieces")->vocabulary(), pieces, "pieces");
  const tokenizer::Lexicon partial(tokenizer::Vocabulary(std::vector<std::string>{"▁a"}), pieces, "pieces");
  const tokenizer::Lexicon codes(tokenizer::Vocabulary(std::vector<std::string>{"ab"}), "#version: 0.2\na b</w>\n",
                                 "codes");
  const tokenizer::Lexicon clashing(tokenizer::Vocabulary(std::vector<std::string>{"<unk>"}), "", "words");
  const auto mentions = [](const std::string& obstacle, const char* text) {
    return obstacle.find(text) != std::string::npos;
  };

  CHECK(export_obstacle({}, whole).empty());
  CHECK(export_obstacle({.norm = model::NormPlace::post}, whole).empty());
  CHECK(export_obstacle({}, test::word_lexicon(9)).empty());
  CHECK(
      mentions(export_obstacle({.architecture = model::Architecture::lstm}, whole, {.segmented = true}), "recurrent"));
  CHECK(mentions(export_obstacle({}, clashing), "<unk>"));
  CHECK(mentions(export_obstacle({}, partial), "--vocab"));
  CHECK(mentions(export_obstacle({}, codes), "codes"));
  CHECK(export_obstacle({}, partial, {.segmented = true}).empty());
  CHECK(export_obstacle({}, codes, {.segmented = true}).empty());
}
