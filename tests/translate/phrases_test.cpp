#include "translate/phrases.h"

#include <doctest/doctest.h>

#include "search/workload.h"

using namespace nmt;
using namespace nmt::translate;

namespace {

// What each phrase matches in a translation, with a bar after it.
std::string located(Phrase::Kind kind, const std::vector<std::string>& texts, std::string_view translation) {
  std::vector<Phrase> phrases;
  phrases.reserve(texts.size());
  for (const std::string& text : texts) phrases.push_back({kind, text});
  sort_phrases(phrases);
  std::string found;
  for (const text::Range& place : locate(phrases, translation).places) found.append(place.in(translation)) += '|';
  return found;
}

}  // namespace

TEST_CASE("phrases: a number may change its separators, but not its value") {
  using enum Phrase::Kind;
  for (const std::string same : {"1.234,56", "1 234,56", "1234,56", "1,234.56"})
    CHECK(located(number, {"1,234.56"}, "a " + same + ".") == same + "|");
  for (const char* other : {"134.56.56", "1.234.56", "123456", "1.234,567", "1.234,56,56"})
    CHECK(located(number, {"1,234.56"}, other) == "|");
  CHECK(located(number, {"15"}, "1,5 und 150 und 15,5") == "|");
  CHECK(located(number, {"7", "30"}, "um 7.30 Uhr") == "30|7|");
  CHECK(located(number, {"5", "5"}, "5 Tage") == "5||");
}

TEST_CASE("phrases: a term begins a word, and a stand-in is whole") {
  using enum Phrase::Kind;
  CHECK(located(term, {"Datei", "Dateisystem"}, "Das Dateisystem hat Dateien") == "Dateisystem|Datei|");
  CHECK(located(term, {"alt"}, "kalt") == "|");
  CHECK(located(term, {"fünf", "kosten"}, "Fünf Kosten") == "|Fünf|");
  CHECK(located(stand_in, {"X1", "-a"}, "X12 e-a -all") == "||");
  CHECK(located(stand_in, {"%s", "%s:%d"}, "%s:%d in »%s«") == "%s:%d|%s|");
}

TEST_CASE("phrases: the search is led through a spelling, and pays for a wrong order or a second copy") {
  const std::vector<std::string> tokens{" a", " X", "1", "2"};
  const std::vector<Phrase> phrases{{Phrase::Kind::stand_in, "X1", {0, 2}, "%s", true, {1, 2}},
                                    {Phrase::Kind::stand_in, "X2", {3, 5}, "%d", true, {1, 3}}};
  const PhraseConstraints constraints(phrases, tokens);
  using Ids = std::vector<int32_t>;
  CHECK(constraints.suggest(Ids{0}) == Ids{1});
  CHECK(constraints.suggest(Ids{0, 1}) == Ids{2});
  CHECK(constraints.suggest(Ids{1, 2, 1}) == Ids{3});
  CHECK(constraints.penalty(Ids{0, 1}, false) < constraints.penalty(Ids{0, 1}, true));
  CHECK(constraints.penalty(Ids{1, 2, 0, 1, 3}, true) == 0);
  CHECK(constraints.penalty(Ids{1, 3, 0, 1, 2}, true) > 0);
  CHECK(constraints.penalty(Ids{1, 2, 1, 3, 1, 3}, true) > 0);
}

TEST_CASE("loops: many repeats at the end are one, and a few are not") {
  using Ids = std::vector<int32_t>;
  CHECK(repeats_at_end(Ids{9, 4, 4, 4, 4, 4, 4, 4}) == 6);
  CHECK(repeats_at_end(Ids{9, 4, 5, 6, 4, 5, 6, 4, 5, 6}) == 6);
  CHECK(repeats_at_end(Ids{9, 4, 4, 4}) == 0);
  CHECK(repeats_at_end(Ids{4, 5, 6, 7, 8, 9, 3, 4, 5, 6, 7, 8, 9, 3}) == 0);
  CHECK(is_repetitive(Ids{4, 5, 4, 5, 4, 5, 9}));
  CHECK(!is_repetitive(Ids{4, 5, 4, 5, 9}));
}

// A GPU allows 6,144 rows. A steered sentence of a greedy search has 2 rows, each with an end, a candidate of three
// words, and the values of its end and suggestions.
TEST_CASE("workload: a step of a full batch of steered sentences brings under 100 kB to the host") {
  const PhraseConstraints steering({}, {});
  const std::vector<model::Example> examples(7000);
  const std::vector<const Constraints*> constraints(examples.size(), &steering);
  Workload work(examples, {.tokens = INT32_MAX, .sentences = 6144}, constraints);
  const size_t bytes = work.take().size() * 2 * (1 + 3 + 1 + Constraints::most_suggestions) * 4;
  CHECK(bytes < 100'000);
  CHECK(bytes > 50'000);
}
