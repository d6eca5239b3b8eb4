#include "prepare/filter/filter.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/random.h"
#include "prepare/filter/matches.h"
#include "prepare/filter/rules.h"
#include "prepare/filter/statistics.h"
#include "support/helpers.h"
#include "support/random_text.h"
#include "text/scan.h"

namespace nmt::prepare::filter {
namespace {

Reason rule_broken_by(std::string_view source, std::string_view target) {
  std::array<Wording, 2> sides;
  sides[0].read(source);
  sides[1].read(target);
  return first_broken_rule(sides[0], sides[1], {});
}

void check_rule(Reason expected, std::initializer_list<std::string_view> pairs) {
  for (const std::string_view pair : pairs) {
    CAPTURE(std::string(pair));
    CHECK(rule_broken_by(pair.substr(0, pair.find('|')), pair.substr(pair.find('|') + 1)) == expected);
  }
}

TEST_CASE("filter: a copy is found in any case and punctuation, but a name or a reordered term is none") {
  check_rule(Reason::copy,
             {"Thank you.|Thank you.", "The dog runs home.|the dog runs home", "我们今天回家|我们今天回家。",
              "One of the ten words in this long line was changed.|One of the ten words in this long "
              "line was geändert."});
  check_rule(Reason::none, {"OK|OK", "New York Times|New York Times", "%s: %d|%s: %d", "Python script|script Python",
                            "git worktree prune --expire <time>|git worktree prune --expire <Zeit>", "東京|東京"});
}

TEST_CASE("filter: numbers match however they are written") {
  check_rule(Reason::none,
             {"1,250.50 euros|1 250,5 Euro", "paid 12 , 000 then|zahlte 12.000", "at 5 pm|um 17:00 Uhr",
              "the 1980s|die 80er", "on 3/7/2013|am 07.03.2013", "15 million|1500万", "in 2019|في ٢٠١٩",
              "2 billion|2000 Millionen", "3 dogs|drei Hunde", "3 to 6 inches|7 bis 15 cm", "%1$s of {0}|%2$s von {1}",
              "<2de> five cats|5 Katzen", "&#91; five &#93;|5 Stück", "March 3|3月3日"});
  check_rule(Reason::numbers, {"in 2015|im Jahr 2016", "10 cats|100 Katzen", "page 2 of 7|Seite 6 von 7",
                               "costs 7,425.00|kostet 7.524,00", "in 2019|في ٢٠١٨"});
}

TEST_CASE("filter: damage on either side is garbled, and escapes are not") {
  check_rule(Reason::garbled, {"Green|GrÃ¼n", "#N/A|Hund", "Hello|??????", "A man rides a bike.|@@"});
  check_rule(Reason::none, {"It &apos;s here|Es ist hier", "What?|Was?"});
  check_rule(Reason::empty, {"Dog| ", "|Hund"});
}

TEST_CASE("filter: the tokens of any text lie on its characters, and no text differs from itself in numbers") {
  Random random(1);
  Wording wording;
  for (int round = 0; round < 2000; ++round) {
    const std::string text =
        test::random_text(random, {"a", "É", "\u0301", " ", "1", "٣", ",", "&", ";", "語", "ก", "한", "😀", "%", "\r"},
                          round % 200 == 0 ? 5000 : 20);
    wording.read(text);
    REQUIRE(std::ranges::all_of(wording.tokens, [&](const Token& token) {
      return token.begin < token.end && token.end <= text.size() && (text[token.begin] & 0xC0) != 0x80 &&
             (text[token.end] & 0xC0) != 0x80;
    }));
    REQUIRE(!numbers_differ(wording, wording));
    REQUIRE(repeats_source(wording, wording));
  }
}

TEST_CASE("filter: logistic regression finds the log ratio of two normal densities") {
  std::vector<Observation> observations;
  for (int step = -400; step <= 400; ++step) {
    const double x = step / 50.0;
    observations.push_back({{1, x, 0}, true, 3000 * std::exp(-(x - 2) * (x - 2) / 2)});
    observations.push_back({{1, x, 0}, false, 1000 * std::exp(-x * x / 2)});
  }
  const Logistic model = fit_logistic(observations);
  CHECK(model.weights[0] == doctest::Approx(-2).epsilon(0.01));
  CHECK(model.weights[1] == doctest::Approx(2).epsilon(0.01));
}

// Two made-up languages, word for word. The second has no spaces if `ideographs`.
std::array<std::string, 2> made_up_pair(Random& random, bool ideographs) {
  std::array<std::string, 2> pair;
  for (size_t words = 6 + random.below(6); words > 0; --words) {
    const auto word = static_cast<int>(random.below(1 + random.below(200)));
    const auto letter = [](int number) { return static_cast<char>('a' + number); };
    pair[0] += fmt::format("{}o{} ", letter(word % 20), letter(word / 20));
    pair[1] += ideographs
                   ? std::string{'\xE5', static_cast<char>(0x80 + word / 60), static_cast<char>(0x80 + word % 60)}
                   : fmt::format("{}ui{} ", letter(word / 20), letter(word % 20));
  }
  return pair;
}

TEST_CASE("filter: the words of a pair are no evidence for that pair") {
  text::TextBlock block;
  const auto add = [&](const std::string& source, const std::string& target) {
    block.text.append(source + "\t" + target + "\n");
    ++block.lines;
  };
  add("once", "einmal");
  add("twice", "zweimal");
  add("twice", "zweimal");
  while (block.lines < 50) add("other", "anders");
  WorkerTeam team(1);
  const Section section({}, {&block, 1}, {}, team);
  const std::vector<Candidate> candidates = [&] {
    std::vector<Candidate> all;
    for (uint32_t pair = 0; pair < block.lines; ++pair) all.push_back({pair, pair});
    all.push_back({1, 2});
    return all;
  }();
  const Matches matches = find_matches(section, std::vector<bool>(block.lines, true), candidates, 0, team);
  CHECK(matches.of(0)[0] == 0);                                // never seen, and unmatched
  CHECK(matches.of(1)[0] == match_levels + match_levels - 2);  // seen once, with a correlation of 1
  CHECK(matches.of(block.lines)[0] == 0);                      // both of a decoy's pairs are left out
}

// The numbers of the lines that are dropped.
std::set<int> dropped_from(const std::string& corpus, FilterOptions options) {
  const test::TempFolder folder;
  text::BlockReader input(folder.write("in", corpus), {.lines = 100});
  Output kept(folder.path("kept")), dropped(folder.path("dropped"));
  Selection selection({}, kept, &dropped);
  options.checks.skip(Reason::language);
  filter_pairs(input, options, nullptr, selection);
  dropped.commit();
  const std::string listed = read_file(folder.path("dropped"), 1 << 20);
  std::set<int> numbers;
  for (std::string_view lines = listed; !lines.empty(); text::take_until(lines, '\n')) {
    text::take_until(lines, '\t');
    numbers.insert(std::stoi(std::string(text::take_until(lines, '\t'))));
  }
  return numbers;
}

TEST_CASE("filter: misaligned pairs go from every section, with or without spaces, even if they are repeated") {
  for (const bool ideographs : {false, true}) {
    CAPTURE(ideographs);
    Random random(3);
    const std::string repeated =
        "xa xb xc " + made_up_pair(random, ideographs)[0] + "\t" + made_up_pair(random, ideographs)[1];
    std::string corpus;
    for (int line = 1; line <= 3100; ++line) {
      std::array<std::string, 2> pair = made_up_pair(random, ideographs);
      if (line % 20 == 0) pair[1] = made_up_pair(random, ideographs)[1];
      corpus += (line % 100 == 0 ? repeated : pair[0] + "\t" + pair[1]) + "\n";
    }
    const std::set<int> dropped = dropped_from(corpus, {.section_lines = 1000});
    const auto planted = std::ranges::count_if(dropped, [](int line) { return line % 20 == 0; });
    CHECK(planted >= 145);
    CHECK(std::ssize(dropped) - planted <= 30);
    CHECK(dropped.contains(3100));
    CHECK(dropped == dropped_from(corpus, {.threads = 3, .section_lines = 1000}));
  }
}

}  // namespace
}  // namespace nmt::prepare::filter
