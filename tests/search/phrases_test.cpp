#include "search/phrases.h"

#include <doctest/doctest.h>

#include "base/random.h"

using namespace nmt;
using namespace nmt::search;
using enum Phrase::Kind;

namespace {

const std::vector<std::string> id_texts{" a", " X", "1", "2", " Datei", "en", " Projekt", "datei", " k", "alt", " „X"};

Constraints::State after(const Constraints& constraints, const Ids& ids) {
  Constraints::State state = constraints.start();
  for (const int32_t id : ids) state = constraints.advance(state, id);
  return state;
}

}  // namespace

TEST_CASE("phrases: the search is led through a spelling, and pays for a wrong order or a second copy") {
  const std::vector<Phrase> phrases{{mask, "X1", true, {1, 2}}, {mask, "X2", true, {1, 3}}};
  const PhraseConstraints constraints(phrases, id_texts);
  const auto suggested = [&](const Ids& ids) { return constraints.suggest(after(constraints, ids)); };
  const auto penalty = [&](const Ids& ids, bool ended = true) {
    return constraints.penalty(after(constraints, ids), ended);
  };
  CHECK(suggested({0}) == Ids{1});
  CHECK(suggested({0, 1}) == Ids{2});
  CHECK(suggested({0, 10}) == Ids{2});
  CHECK(suggested({1, 2, 1}) == Ids{3});
  CHECK(suggested({1, 2, 1, 3}).empty());
  CHECK(penalty({0, 1}, false) < penalty({0, 1}));
  CHECK(penalty({1, 2, 0, 1, 3}) == 0);
  CHECK(penalty({1, 3, 0, 1, 2}) > 0);
  CHECK(penalty({1, 2, 1, 3, 1, 3}) > 0);
  CHECK(penalty({1, 2, 3, 1, 3}) > 0);  // X12 is not X1.
}

TEST_CASE("phrases: a term counts with an ending and in a compound, but a short one must begin a word") {
  const auto is_said = [](const std::string& text, const Ids& ids) {
    const std::vector<Phrase> phrases{{term, text, false, {4}}};
    const PhraseConstraints constraints(phrases, id_texts);
    return constraints.penalty(after(constraints, ids), true) == 0;
  };
  CHECK(is_said("Datei", {0, 4, 5}));
  CHECK(is_said("Datei", {6, 7}));
  CHECK(is_said("Datei", {4, 4}));
  CHECK(!is_said("Datei", {6}));
  CHECK(!is_said("alt", {8, 9}));
}

TEST_CASE("phrases: the automaton finds a phrase just where a search of the whole text does") {
  Random random(1);
  for (const Phrase& phrase :
       std::vector<Phrase>{{term, "Datei", false, {4}}, {term, "alt", false, {9}}, {term, "X1", false, {1, 2}}}) {
    const PhraseConstraints constraints({&phrase, 1}, id_texts);
    for (int round = 0; round < 500; ++round) {
      Ids ids(random.below(7));
      std::string said;
      for (int32_t& id : ids) said += id_texts[id = static_cast<int32_t>(random.below(id_texts.size()))];
      CAPTURE(said);
      REQUIRE((constraints.penalty(after(constraints, ids), true) == 0) == (phrase.find_in(said) != std::string::npos));
    }
  }
}
