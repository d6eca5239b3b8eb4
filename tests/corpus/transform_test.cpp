#include "corpus/transform.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "corpus/augment.h"
#include "corpus/read_ahead.h"
#include "markup/spans.h"
#include "support/helpers.h"
#include "support/write_shards.h"
#include "tokenizer/imported_file.h"
#include "tokenizer/learn.h"
#include "tokenizer/resegmenter.h"

using namespace nmt;
using namespace nmt::corpus;
using tokenizer::Lexicon;
using tokenizer::Side;

namespace {

constexpr std::array<std::array<const char*, 2>, 8> nouns{{{"house", "Haus"},
                                                           {"street", "Straße"},
                                                           {"water", "Wasser"},
                                                           {"child", "Kind"},
                                                           {"garden", "Garten"},
                                                           {"horse", "Pferd"},
                                                           {"window", "Fenster"},
                                                           {"bridge", "Brücke"}}};

// Such as "We see house and water." and "Wir sehen Haus und Wasser."
std::vector<TextPair> noun_pairs(const std::string& tag) {
  std::vector<TextPair> pairs;
  for (size_t i = 0; i < 448; ++i) {
    const auto &first = nouns[i % 8], &second = nouns[(i + 1 + i / 8 % 7) % 8];
    pairs.push_back({tag, fmt::format("We see {} and {}.", first[0], second[0]),
                     fmt::format("Wir sehen {} und {}.", first[1], second[1])});
  }
  return pairs;
}

tokenizer::WordCounts noun_counts() {
  tokenizer::WordCounts words;
  for (const TextPair& pair : noun_pairs("")) {
    const std::string both = pair.source + " " + pair.target;
    text::for_each_token(both, [&](std::string_view word) { words.add(Buffer(word).view(), 1); });
  }
  return words;
}

Lexicon lexicon_of(const std::string& model) {
  return {tokenizer::Tokenizer::parse(model, "model")->vocabulary(), model, "model"};
}

Lexicon own_lexicon() {
  return lexicon_of(
      tokenizer::learn_sentencepiece(noun_counts(), {.vocabulary_size = 400, .reserved = {"<2de>"}}).bytes);
}

Lexicon imported_lexicon() {
  return lexicon_of(tokenizer::ImportedFile{.family = tokenizer::Family::m2m100,
                                            .source_model = own_lexicon().tokenizer_bytes(),
                                            .tags = {"__en__", "__de__"},
                                            .prefix = "__en__",
                                            .target_tag = "__de__",
                                            .controls = {{{"<s>", 0}, {"<pad>", 1}, {"</s>", 2}, {"<unk>", 3}}}}
                        .serialize());
}

// It has the words and single letters, but none of the subwords between, as a vocabulary from nmt-shard may.
Lexicon codes_lexicon() {
  const tokenizer::WordCounts words = noun_counts();
  std::set<std::string> tokens{"<2de>", "."};
  for (int32_t id = 0; id < words.words.size(); ++id) tokens.emplace(words.words[id]);
  for (char letter = 'a'; letter <= 'z'; ++letter) tokens.insert({{letter}, {letter, '@', '@'}});
  return {tokenizer::Vocabulary(std::vector(tokens.begin(), tokens.end())),
          tokenizer::learn_codes(noun_counts(), 500).bytes, "codes"};
}

struct NounCorpus {
  explicit NounCorpus(Lexicon its_lexicon, const std::string& tag = "") : lexicon(std::move(its_lexicon)) {
    std::vector<IdPair> pairs;
    for (const TextPair& pair : noun_pairs(tag))
      pairs.push_back({lexicon.encode(pair.tag + pair.source), lexicon.encode(pair.target, Side::target)});
    write_shards(temp.path("shards"), lexicon, pairs, 50);
    folders.push_back({ShardFolder(temp.path("shards"))});
  }

  // A whole epoch, in the stored order.
  Batch epoch(const TransformOptions& options, int64_t number = 0) const {
    Batch batch;
    BatchStream(folders, {.batch_tokens = 1 << 20, .max_length = 99, .shuffle = false}, {static_cast<double>(number)})
        .next(batch);
    Transform(options, folders, lexicon).apply(batch);
    return batch;
  }

  std::vector<TextPair> texts(const Batch& batch) const {
    std::vector<TextPair> all;
    all.reserve(batch.pairs.size());
    for (const PairView& pair : batch.pairs) all.push_back(text_of(pair, lexicon).value_or(TextPair{}));
    return all;
  }

  test::TempFolder temp;
  Lexicon lexicon;
  std::vector<WeightedFolder> folders;
};

std::string after(Augmentation kind, const char* source, const char* target, uint64_t seed = 1) {
  TextPair pair{"", source, target};
  Random random(seed);
  augment(pair, kind, {}, random);
  return pair.source + "|" + pair.target;
}

TransformOptions only(const std::vector<std::string>& items) { return {.augment = AugmentRates::parse(items)}; }

}  // namespace

TEST_CASE("augment: capitals spare placeholders and addresses, and need a source that has case") {
  using enum Augmentation;
  CHECK(after(capitals, "See %s at http://a.org/b, <b>3rd</b>", "Straße %s &amp; öl") ==
        "SEE %s AT http://a.org/b, <b>3RD</b>|STRASSE %s &amp; ÖL");
  CHECK(after(capitals, "да, нет", "是") == "ДА, НЕТ|是");
  CHECK(after(capitals, "我用iPad。", "I use an iPad.") == "我用iPad。|I use an iPad.");
}

TEST_CASE("augment: title case changes only the source, with or without its short words") {
  std::set<std::string> seen;
  for (uint64_t seed = 0; seed < 20; ++seed)
    seen.insert(after(Augmentation::title, "a man's hat in {x}s é", "b c", seed));
  CHECK(seen == std::set<std::string>{"A Man's Hat In {x}s É|b c", "A Man's hat in {x}s é|b c"});
}

TEST_CASE("augment: a final mark goes only from both sides at once") {
  using enum Augmentation;
  CHECK(after(punctuation, "Go .", "走。") == "Go|走");
  CHECK(after(punctuation, "Why?", "Pourquoi ?") == "Why|Pourquoi");
  for (const auto& [source, target] :
       {std::pair("Go.", "Geh!"), {"Go.", "Geh"}, {"So...", "Also..."}, {"Why?", "¿Por qué?"}, {".", "."}})
    CHECK(after(punctuation, source, target) == fmt::format("{}|{}", source, target));
}

TEST_CASE("augment: a typo is one slip in a word of the source") {
  std::set<std::string> seen;
  for (uint64_t seed = 0; seed < 99; ++seed)
    seen.insert(after(Augmentation::typos, "a süd %s www.abc.org", "Süd", seed));
  CHECK(seen == std::set<std::string>{"a sd %s www.abc.org|Süd", "a sü %s www.abc.org|Süd", "a süüd %s www.abc.org|Süd",
                                      "a sdü %s www.abc.org|Süd"});
}

TEST_CASE("augment: single words are translations, and a literal takes the place of one on both sides") {
  const NounCorpus corpus(own_lexicon());
  std::map<std::string, std::string> known, found;
  for (const auto& [english, german] : nouns) known[english] = german;
  for (const TextPair& pair : corpus.texts(corpus.epoch(only({"words:1"})))) {
    CHECK(known[pair.source] == pair.target);
    found[pair.source] = pair.target;
  }
  CHECK(found == known);

  int inside = 0;
  for (const TextPair& pair : corpus.texts(corpus.epoch(only({"copy:1"})))) {
    std::string translated;
    known.insert({{"We", "Wir"}, {"see", "sehen"}, {"and", "und"}});
    for (const auto& [english, german] : nouns) known[english + std::string(".")] = german + std::string(".");
    text::for_each_token(pair.source, [&](std::string_view word) {
      translated += (known.contains(std::string(word)) ? known[std::string(word)] : std::string(word)) + " ";
    });
    CHECK(translated == pair.target + " ");
    CHECK((!markup::find_spans(pair.source).empty() || pair.source.find_first_of("0123456789") != std::string::npos));
    inside += std::ranges::count(pair.source, ' ') == 4 ? 1 : 0;
  }
  CHECK(inside > 200);
}

TEST_CASE("transform: a rate is the share of pairs, drawn anew in each epoch, and a later item beats an earlier") {
  const NounCorpus corpus(own_lexicon());
  const std::vector<TextPair> first = corpus.texts(corpus.epoch(only({"capitals:0.25"})));
  CHECK(std::abs(std::ranges::count_if(first, [](const TextPair& pair) { return pair.source[1] == 'E'; }) - 112) <
        37);  // four standard deviations
  CHECK(first != corpus.texts(corpus.epoch(only({"capitals:0.25"}), 1)));
  CHECK(AugmentRates::parse({"all", "typos:0"})[Augmentation::typos] == 0);
  CHECK(AugmentRates::parse({"all", "typos:0"})[Augmentation::title] ==
        AugmentRates::parse({"title"})[Augmentation::title]);
}

TEST_CASE("transform: half of the pairs are swapped in the first epochs, and none later") {
  const NounCorpus corpus(own_lexicon());
  const auto swapped = [&](int64_t epoch) {
    return std::ranges::count_if(corpus.texts(corpus.epoch({.both_directions = 2}, epoch)), [](const TextPair& pair) {
      return pair.source.starts_with("Wir") && pair.target.starts_with("We");
    });
  };
  CHECK(std::abs(swapped(1) - 224) < 43);
  CHECK(swapped(2) == 0);
}

TEST_CASE("transform: each kind of tokenizer keeps the text under dropout, and its tags under every transform") {
  for (const auto& [lexicon, tag] :
       {std::pair(own_lexicon(), "<2de> "), {codes_lexicon(), "<2de> "}, {imported_lexicon(), ""}}) {
    const NounCorpus corpus(lexicon, tag);
    const Batch stored = corpus.epoch({}), cut = corpus.epoch({.bpe_dropout = 0.3});
    CHECK(corpus.texts(cut) == noun_pairs(tag));
    CHECK(cut.target_tokens > stored.target_tokens * 5 / 4);
    CHECK(corpus.epoch({.bpe_dropout = 1e-12}).ids == stored.ids);

    const Batch all = corpus.epoch({AugmentRates::parse({"all", "capitals:0.3", "words:0.2", "copy:0.2"}), 0, 0.3});
    CHECK(corpus.texts(all) != noun_pairs(tag));
    CHECK(std::ranges::count(all.ids, tokenizer::Vocabulary::unk) == 0);
    const std::vector<int32_t> start =
        lexicon.is_imported() ? std::vector{lexicon.prefix(Side::source)[0]} : lexicon.encode(tag);
    for (const PairView& pair : all.pairs) {
      CHECK(std::ranges::equal(pair.source.first(start.size()), start));
      CHECK(std::ranges::count(pair.source, start.back()) == 1);
      if (lexicon.is_imported()) CHECK(lexicon.vocabulary().token(pair.target[0]) == "__de__");
    }
  }
}

TEST_CASE("transform: a word of one merge is split with the chance of dropout, and no pair outgrows the limit") {
  const Lexicon lexicon = lexicon_of(tokenizer::write_sentencepiece_file({}, {"\u2581a", "\u2581", "a"}));
  const std::vector<int32_t> words(4000, lexicon.encode("a").at(0));
  std::vector<int32_t> cut;
  tokenizer::Resegmenter(lexicon, 0.1).cut(words, Side::source, 1, cut);
  CHECK(std::abs(std::ssize(cut) - 4400) < 76);

  const Batch batch = NounCorpus(own_lexicon()).epoch({AugmentRates::parse({"capitals:0.5"}), 0, 0.2, 1, 12});
  for (const PairView& pair : batch.pairs) CHECK(std::max(pair.source.size(), pair.target.size()) <= 12);
}

TEST_CASE("transform: reading ahead gives the same batches on any number of threads, and from any position") {
  const NounCorpus corpus(own_lexicon());
  const BatchStream::Options stream{.batch_tokens = 400, .max_length = 99, .window_blocks = 2};
  const TransformOptions options{AugmentRates::parse({"all"}), 1, 0.1, 1, 99};
  ReadAhead one(corpus.folders, corpus.lexicon, stream, options, {}, 1),
      three(corpus.folders, corpus.lexicon, stream, options, {}, 3);
  Batch batch, other, resumed;
  for (int update = 0; update < 12; ++update) {
    ReadAhead(corpus.folders, corpus.lexicon, stream, options, batch.epochs, 2).next(resumed);
    one.next(batch);
    three.next(other);
    CHECK(other.ids == batch.ids);
    CHECK(resumed.ids == batch.ids);
  }
  CHECK(batch.epochs > 1);
  CHECK_FAILS_WITH(
      ReadAhead(corpus.folders, corpus.lexicon, {.batch_tokens = 9, .max_length = 1}, {}, {}, 2).next(batch),
      "limit of 1 subword");
}
