#include <algorithm>
#include <filesystem>

#include "base/random.h"
#include "convert/base64.h"
#include "convert/foreign_weights.h"
#include "convert/import.h"
#include "convert/pickle.h"
#include "convert/token_order.h"
#include "support/helpers.h"

using namespace nmt;
using namespace nmt::convert;
using namespace std::string_literals;

namespace {

void read_pickle(std::string_view bytes) { Pickle{bytes}; }

void read_all_weights(const std::string& folder) {
  ForeignWeights weights(folder);
  for (const auto& [name, tensor] : weights.tensors()) {
    uint64_t count = 0;
    weights.read(tensor, 0, tensor.elements(), [&](std::span<const float> part) { count += part.size(); });
    CHECK(count == tensor.elements());
  }
}

}  // namespace

TEST_CASE("import: a pickle gives its values, and one that names any other function is refused") {
  // Python's pickle.dumps({"a": (1, 300, -2)}, 2).
  const std::string plain = "\x80\x02}q\x00X\x01\x00\x00\x00"s + "aq\x01K\x01M,\x01J\xFE\xFF\xFF\xFF\x87q\x02s.rest";
  std::string_view bytes = plain;
  const Pickle pickle(bytes);
  const Pickle::Value& tuple = pickle.item(pickle.root(Pickle::Kind::dictionary), 1, Pickle::Kind::sequence);
  CHECK(pickle.item(tuple, 1, Pickle::Kind::integer).integer == 300);
  CHECK(pickle.item(tuple, 2, Pickle::Kind::integer).integer == -2);
  CHECK(bytes == "rest");
  for (size_t size = 0; size < plain.size() - 4; ++size)
    CHECK_FAILS_WITH(read_pickle(plain.substr(0, size)), "cut short");

  CHECK_FAILS_WITH(read_pickle("\x80\x02"s + "cbuiltins\nprint\n)R."), "builtins.print");
  CHECK_FAILS_WITH(read_pickle("\x80\x04\x8C\x04math\x8C\x04sqrt\x93."), "math.sqrt");
  CHECK_FAILS_WITH(read_pickle("(imath\nsqrt\n."), "opcode");
  CHECK_FAILS_WITH(read_pickle(std::string(2 << 20, 'N')), "too many");
}

TEST_CASE("import: weight files with random bytes changed are read whole, or refused") {
  const test::TempFolder folder;
  Random random(1);
  for (const std::string name : {"marian/pytorch_model.bin", "m2m100/pytorch_model.bin", "t5/model.safetensors"}) {
    const std::string sound = read_file("tests/fixtures/pretrained/" + name, 1 << 20);
    int refused = 0;
    for (int trial = 0; trial < 40; ++trial) {
      std::string bytes = sound;
      if (trial > 0) bytes[random.below(4000)] = static_cast<char>(random.below(256));
      folder.write(name.substr(name.find('/') + 1), bytes);
      refused += test::error_of([&] { read_all_weights(folder.path()); }).empty() ? 0 : 1;
      if (trial == 0) REQUIRE(refused == 0);
    }
    CHECK(refused > 5);
  }
}

TEST_CASE("import: the files of Marian and fairseq with random bytes changed or cut off are imported, or refused") {
  Random random(3);
  for (const std::string name :
       {"listed/model.npz", "listed/opus.vocab.yml", "transformer/model.bin", "joined/model.pt"}) {
    const test::TempFolder folder;
    const std::filesystem::path path = "tests/fixtures/toolkits/" + name;
    std::filesystem::copy(path.parent_path(), folder.path());
    const std::string sound = read_file(path, 1 << 20), file = path.filename();
    const std::string model = join_path(folder.path(), name.ends_with(".yml") ? "model.npz" : file);
    int refused = 0;
    for (int trial = 0; trial < 40; ++trial) {
      std::string bytes = sound;
      if (trial % 2 == 1)
        bytes[random.below(std::min<size_t>(sound.size(), 4000))] = static_cast<char>(random.below(256));
      if (trial % 8 == 2) bytes.resize(random.below(sound.size() / 3));
      folder.write(file, bytes);
      refused += test::error_of([&] { import_model(model, join_path(folder.path(), "out"), {}); }).empty() ? 0 : 1;
      if (trial == 0) REQUIRE(refused == 0);
    }
    CHECK(refused >= 5);
  }
}

TEST_CASE("import: two vocabularies become one, in which each side keeps its rows") {
  const ForeignControls controls{{{}, {}, {"</s>", 0}, {"<unk>", 1}}};
  const JoinedTokens joined = join_sides({{{0, "</s>"}, {1, "<unk>"}, {2, "the"}, {3, "."}}, controls, 4},
                                         {{{0, "</s>"}, {1, "<unk>"}, {2, "."}, {3, "der"}}, controls, 4});
  CHECK(joined.vocabulary.hash() == tokenizer::Vocabulary({".", "der", "the"}).hash());
  CHECK(joined.source == TokenOrder{no_row, no_row, 0, 1, 3, 1, 2});
  CHECK(joined.target == TokenOrder{no_row, no_row, 0, 1, 2, 3, 1});
  CHECK(joined.said == TokenOrder{no_row, no_row, 0, 1, 2, 3, no_row});
}

TEST_CASE("import: a token's rank follows its piece's score, though the vocabulary is alphabetical") {
  const std::vector<tokenizer::ModelPiece> pieces{
      {"<unk>", 0, tokenizer::PieceType::unknown}, {"▁the", -2}, {"▁The", -5}, {"▁", -1}, {"z", -9}};
  const tokenizer::ImportedFile file{.source_model = tokenizer::write_normalising_model(pieces, false, "")};
  const tokenizer::Lexicon lexicon(tokenizer::Vocabulary({"▁", "▁The", "▁der", "▁the"}), file.serialize(), "test");
  CHECK(std::vector{lexicon.rank(4), lexicon.rank(7), lexicon.rank(5), lexicon.rank(6)} == std::vector{4, 5, 6, 8});
}

TEST_CASE("import: the control tokens move to the front, and the others keep their order") {
  const ForeignControls marian{{{}, {"<pad>", 6}, {"</s>", 0}, {"<unk>", 1}}};
  const TokenOrder order = token_order(marian, 8);
  CHECK(order == TokenOrder{no_row, 6, 0, 1, 2, 3, 4, 5});
  CHECK(inverse_of(order) == std::vector{2, 3, 4, 5, 6, 7, 1});
  CHECK(runs_of(order).size() == 3);
  CHECK_FAILS_WITH(token_order({{{}, {"<pad>", 0}, {"</s>", 0}, {"<unk>", 1}}}, 8), "control ids");
  CHECK_FAILS_WITH(token_order(marian, 6), "control ids");
}

TEST_CASE("import: base64 and escaped tokens read back") {
  CHECK(to_base64("foob") == "Zm9vYg==");  // from RFC 4648
  CHECK(to_base64("fooba") == "Zm9vYmE=");
  Random random(2);
  for (std::string bytes; bytes.size() < 40; bytes += static_cast<char>(random.below(256))) {
    CHECK(from_base64(to_base64(bytes)) == bytes);
    CHECK(tokenizer::Vocabulary::is_token(tokenizer::escaped_token(bytes)));
    CHECK(tokenizer::unescaped_token(tokenizer::escaped_token(bytes)) == bytes);
  }
}
