#include "tokenizer/tokenizer.h"

#include <sentencepiece_processor.h>

#include <algorithm>
#include <map>

#include "support/helpers.h"
#include "support/random_text.h"
#include "text/sentence.h"
#include "text/unicode.h"
#include "tokenizer/dictionary.h"
#include "tokenizer/learn.h"
#include "tokenizer/lexicon.h"

using namespace nmt;
using namespace nmt::tokenizer;
using namespace std::string_view_literals;
using Symbols = std::vector<std::string>;
using SymbolPair = std::pair<std::string, std::string>;

namespace {

const std::vector<std::string_view> awkward{"a", "a", "b",  "ab",   "the",   " ",      " ",     "é", "語",   "文",
                                            "1", ".", "@@", "</s>", "<unk>", "<0x41>", "<2de>", "😀", "\0"sv, "\r"};

WordCounts counts_of(std::string_view text) {
  WordCounts counts;
  const Buffer padded(text);
  text::for_each_token(padded.view(), [&](std::string_view word) { counts.add(word, 1); });
  return counts;
}

std::string learnt_model(Random& random) {
  std::string corpus;
  for (int line = 0; line < 300; ++line) corpus += test::random_text(random, awkward, 30) + ' ';
  return learn_sentencepiece(counts_of(corpus), {.vocabulary_size = 500, .reserved = {"<2de>"}}).bytes;
}

std::string segment(const Tokenizer& tokenizer, const std::string& text, Workspace& workspace) {
  Buffer out;
  tokenizer.segment(Buffer(text + '\n').view(), 1, workspace, out);
  return std::string(out.view().substr(0, out.size() - 1));
}

std::string segment(const std::string& file, const std::string& text, const SegmentOptions& options = {}) {
  Workspace workspace(options, 0);
  return segment(*Tokenizer::parse(file, "bpe"), text, workspace);
}

std::string join(const Tokenizer& tokenizer, const std::string& pieces) {
  Buffer out;
  tokenizer.join(pieces, out);
  return std::string(out.view());
}

// The plain reference for subword-nmt, on ASCII.
Symbols characters_of(std::string_view word) {
  Symbols symbols;
  for (const char byte : word) symbols.emplace_back(1, byte);
  symbols.back() += "</w>";
  return symbols;
}

bool merge_all(Symbols& symbols, const SymbolPair& pair) {
  const size_t before = symbols.size();
  for (size_t i = 0; i + 1 < symbols.size(); ++i) {
    if (symbols[i] != pair.first || symbols[i + 1] != pair.second) continue;
    symbols[i] += pair.second;
    symbols.erase(symbols.begin() + static_cast<std::ptrdiff_t>(i) + 1);
  }
  return symbols.size() < before;
}

std::vector<SymbolPair> plain_learn(std::vector<Symbols>& words, size_t merges) {
  std::vector<SymbolPair> learnt;
  while (learnt.size() < merges) {
    std::map<SymbolPair, int> counts;
    for (const Symbols& word : words) {
      for (size_t i = 1; i < word.size(); ++i) ++counts[{word[i - 1], word[i]}];
    }
    std::pair<int, SymbolPair> best;
    for (const auto& [pair, count] : counts) best = std::max(best, {count, pair});
    if (best.first < 2) break;
    learnt.push_back(best.second);
    for (Symbols& word : words) merge_all(word, best.second);
  }
  return learnt;
}

}  // namespace

TEST_CASE("our pieces and ids are those that libsentencepiece gets from our model") {
  Random random(1);
  const std::string model = learnt_model(random);
  sentencepiece::SentencePieceProcessor oracle;
  REQUIRE(oracle.LoadFromSerializedProto(model).ok());
  CHECK(std::vector{oracle.bos_id(), oracle.pad_id(), oracle.eos_id(), oracle.unk_id()} == std::vector{0, 1, 2, 3});
  const auto tokenizer = Tokenizer::parse(model, "bpe");
  const Lexicon lexicon(tokenizer->vocabulary(), model, "bpe");
  Workspace workspace({}, 4);  // so small that words are evicted all the time
  std::vector<std::string_view> unspaced = awkward;
  std::erase(unspaced, " ");
  unspaced.emplace_back("ß");
  for (int round = 0; round < 1000; ++round) {
    const std::string text = test::random_text(random, round % 10 == 0 ? unspaced : awkward, 60);
    std::string expected;
    for (const std::string& piece : oracle.EncodeAsPieces(text)) expected += (expected.empty() ? "" : " ") + piece;
    REQUIRE(segment(*tokenizer, text, workspace) == expected);
    Buffer tidied;
    text::append_tidied(Buffer(text).view(), tidied);
    REQUIRE(lexicon.encode(text) == oracle.EncodeAsIds(tidied.view()));
  }
}

TEST_CASE("decoding undoes segmenting, with any dropout, and no text yields a control id") {
  Random random(2);
  const std::string model = learnt_model(random);
  const auto tokenizer = Tokenizer::parse(model, "bpe");
  const Lexicon lexicon(tokenizer->vocabulary(), model, "bpe");
  std::vector<std::string_view> parts = awkward;
  parts.insert(parts.end(), {"\u2581", "\u2028", "\uFEFF", "<s>", "<pad>"});
  for (const double dropout : {0.0, 0.3, 1.0}) {
    Workspace workspace({.dropout = dropout}, 4);
    for (int round = 0; round < 300; ++round) {
      const std::string text = test::random_text(random, parts, 40);
      REQUIRE(join(*tokenizer, segment(*tokenizer, text, workspace)) == text);
      for (const int32_t id : lexicon.encode(text)) REQUIRE(id >= Vocabulary::control_count);
    }
  }
}

TEST_CASE("any ids decode to one valid line") {
  Random random(3);
  const std::string model = learnt_model(random);
  const Lexicon lexicon(Tokenizer::parse(model, "bpe")->vocabulary(), model, "bpe");
  for (int round = 0; round < 300; ++round) {
    std::vector<int32_t> ids(random.below(12));
    for (int32_t& id : ids) id = static_cast<int32_t>(random.below(lexicon.vocabulary().size()));
    const std::string text = lexicon.decode(ids);
    REQUIRE((text::is_valid_utf8(text) && text.find_first_of("\n\r\t\0"sv) == std::string::npos));
    if (ids.size() == 1 && !lexicon.is_blank(ids[0])) REQUIRE_FALSE(text::is_blank(text));
  }
}

TEST_CASE("learning and applying codes agree with the plain algorithm") {
  Random random(4);
  for (int round = 0; round < 12; ++round) {
    std::string text, expected_text, expected_codes = "#version: 0.2\n";
    std::vector<Symbols> words;
    for (int i = 0; i < 40; ++i) {
      const std::string word = "a" + test::random_text(random, {"a", "a", "b", "c", "ab"}, i % 8 == 0 ? 60 : 6);
      words.push_back(characters_of(word));
      text += word + ' ';
    }
    for (const auto& [left, right] : plain_learn(words, 10 * (round + 1))) {
      expected_codes.append(left).append(" ").append(right) += '\n';
    }
    for (const Symbols& word : words) {
      for (const std::string& symbol : word) {
        expected_text += symbol.ends_with("</w>") ? symbol.substr(0, symbol.size() - 4) + ' ' : symbol + "@@ ";
      }
    }
    REQUIRE(learn_codes(counts_of(text), 10 * (round + 1)).bytes == expected_codes);
    REQUIRE(segment(expected_codes, text) == expected_text);
  }
}

TEST_CASE("each kind of codes file ends its words in its own way") {
  CHECK(segment("#version: 0.2\r\nl o\r\nlo w</w>\r\n", "  low  lower\tlo  ") == "  low lo@@ w@@ e@@ r\tl@@ o  ");
  CHECK(segment("l o 9\nlo w</w> 7\n", "low lo") == "low l@@ o");
  CHECK(segment("l o\nlo w\nlow </w>\n", "low lo lower") == "low lo low@@ e@@ r");
  CHECK_FAILS_WITH(segment("#version: 0.3\na b\n", ""), "0.1 and 0.2");
  CHECK_FAILS_WITH(segment("#version: 0.2\na b\nc\n", ""), "line 3");
  CHECK_FAILS_WITH(segment("the 12\nof 7\n", ""), "list of tokens");
}

TEST_CASE("dropout leaves out a merge with the chance asked for") {
  std::string text;
  for (int i = 0; i < 4000; ++i) text += "ab ";
  const std::string pieces = segment("#version: 0.2\na b</w>\n", text, {.dropout = 0.25});
  CHECK(std::count(pieces.begin(), pieces.end(), '@') / 2 == doctest::Approx(1000).epsilon(0.1));
}

TEST_CASE("a piece that the vocabulary lacks is split before it becomes unknown") {
  const std::string codes = "#version: 0.2\nl o\nlo w</w>\n";
  const Lexicon with_codes(Vocabulary({"l@@", "o@@", "w", "<2de>"}), codes, "model");
  CHECK(with_codes.encode("<2de> low x") == std::vector{7, 4, 5, 6, Vocabulary::unk});
  CHECK(with_codes.decode(std::vector{7, 4, 5, 6, Vocabulary::eos}) == "<2de> low");

  const std::string model = learn_sentencepiece(counts_of("low low"), {.vocabulary_size = 300}).bytes;
  REQUIRE(segment(model, "low") == "\u2581low");
  const Lexicon bare(Vocabulary({"\u2581", "l", "o", "w"}), model, "model");
  CHECK(bare.encode("low x") == std::vector{4, 5, 6, 7, 4, Vocabulary::unk});
  CHECK_FAILS_WITH(Lexicon(Vocabulary({"\u2581high", "l"}), model, "model"), "cannot make 1 token");
}

TEST_CASE("without a tokenizer, text is tokens, and one that spells a control is an ordinary token") {
  const Lexicon lexicon(parse_dictionary("b 9\r\n</s> 4 #fairseq:overwrite\n7 1\n", "dict"), "", "dict");
  CHECK(lexicon.encode(" 7  </s>\tb <s>") == std::vector{6, 5, 4, Vocabulary::unk});
  CHECK(lexicon.decode(std::vector{6, 3, 4}) == "7 <unk> b");
  CHECK(Vocabulary::parse(lexicon.vocabulary().serialize(), "v").hash() == lexicon.vocabulary().hash());
  CHECK(Vocabulary({"a", "bc"}).hash() != Vocabulary({"ab", "c"}).hash());
  CHECK_FAILS_WITH(parse_dictionary("a 2\na 1\n", "dict"), "line 2 repeats");
  CHECK_FAILS_WITH(Vocabulary::parse("nmt-vocabulary 2\na\n", "v"), "upgrade");
}

TEST_CASE("a truncated model is refused, and a damaged one is refused or still works") {
  Random random(5);
  const std::string model = learnt_model(random);
  for (int round = 0; round < 150; ++round) {
    const std::string cut =
        model.substr(0, round < 60 ? model.size() - 1 - round : 20 + random.below(model.size() - 20));
    REQUIRE_FALSE(test::error_of([&] { Tokenizer::parse(cut, "bpe"); }).empty());
    std::string pieces;
    test::error_of([&] { pieces = segment(test::mutated(random, model), "the ab 語<2de>"); });
    REQUIRE(text::is_valid_utf8(pieces));
  }
}

TEST_CASE("a piece with a NUL, and a character map that points outside itself, never reach the library") {
  using namespace std::string_literals;
  const std::string unknown = "\n\x09\n\x05<unk>\x18\x02", piece = "\n\x03\n\x01x";
  CHECK_NOTHROW(Tokenizer::parse(unknown + piece + "\x1A\x00"s, "bpe"));
  CHECK_FAILS_WITH(Tokenizer::parse(unknown + "\n\x04\n\x02\0x\x1A\x00"s, "bpe"), "damaged");
  // A normaliser of 1,032 bytes, whose map of 1,029 has 256 units and one text.
  std::string mapped = unknown + piece + "\x1A\x88\x08\x12\x85\x08\0\x04\0\0"s + std::string(1025, '\0');
  CHECK_NOTHROW(Tokenizer::parse(mapped, "bpe"));
  mapped[mapped.size() - 1022] = '\x7F';  // the root's offset
  CHECK_FAILS_WITH(Tokenizer::parse(mapped, "bpe"), "damaged");
}
