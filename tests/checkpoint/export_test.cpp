#include "checkpoint/export.h"

#include <doctest/doctest.h>

#include "bpe/sentencepiece_file.h"
#include "bpe/tokenizer.h"
#include "support/word_lexicon.h"

using namespace nmt;

TEST_CASE("export: the obstacle names what transformers cannot reproduce") {
  const std::string pieces = write_sentencepiece_file({"<2de>"}, {"▁a", "▁", "a"});
  const Lexicon whole(Tokenizer::parse(pieces, "pieces")->vocabulary(), pieces, "pieces");
  const Lexicon partial(Vocabulary(std::vector<std::string>{"▁a"}), pieces, "pieces");
  const Lexicon codes(Vocabulary(std::vector<std::string>{"ab"}), "#version: 0.2\na b</w>\n", "codes");
  const Lexicon clashing(Vocabulary(std::vector<std::string>{"<unk>"}), "", "words");
  const auto mentions = [](const std::string& obstacle, const char* text) {
    return obstacle.find(text) != std::string::npos;
  };

  CHECK(export_obstacle({}, whole).empty());
  CHECK(export_obstacle({.pre_norm = false}, whole).empty());
  CHECK(export_obstacle({}, test::word_lexicon(9)).empty());
  CHECK(mentions(export_obstacle({.lstm = true}, whole, true), "recurrent"));
  CHECK(mentions(export_obstacle({}, clashing), "<unk>"));
  CHECK(mentions(export_obstacle({}, partial), "--vocab"));
  CHECK(mentions(export_obstacle({}, codes), "codes"));
  CHECK(export_obstacle({}, partial, true).empty());
  CHECK(export_obstacle({}, codes, true).empty());
}
