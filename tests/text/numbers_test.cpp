#include "text/numbers.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>

#include "support/random_text.h"

using namespace nmt;

namespace {

// Of "source|translation": the source's numbers that the translation lacks, each with a bar after it.
std::string missing(std::string_view pair, std::string_view language = "") {
  const std::string_view source = pair.substr(0, pair.find('|'));
  std::string all;
  for (const text::NumberUse& use : text::match_numbers(source, pair.substr(source.size() + 1), language)) {
    if (!use.is_in_other) all.append(use.range.in(source)) += '|';
  }
  return all;
}

}  // namespace

TEST_CASE("numbers: a value stands in any form") {
  for (const char* pair : {"1,234.56|1.234,56",
                           "1,234.56|1 234,56",
                           "1,234.56|1234,56",
                           "1,250.50|1'250.5",
                           "1,50,000|150.000",
                           "in 2019|في ٢٠١٩",
                           "at 7:30 p.m.|um 19.30 Uhr",
                           "at 3:15 pm|um 15:15 Uhr",
                           "at 9 p.m.|um 21.00 Uhr",
                           "at 8pm|à 20h30 ou 20h",
                           "at 06:05|um 6.05 Uhr",
                           "10:00 to 11:00|10 bis 11 Uhr",
                           "um 17 Uhr|at 5",
                           "12 a.m.|24 Uhr",
                           "the 1980s|die 80er",
                           "2014-15|2014/2015",
                           "3/7/2013|07.03.2013",
                           "4.3.2020|4 March 2020 (3)",
                           "2nd|2.",
                           "100万|1 million",
                           "1.5 million|1.500.000",
                           "$1.5m|1,5 Mio. USD",
                           "2 billion|2000 Millionen",
                           "5 billion|5 Milliarden",
                           "3 to 5 million|300万到500万",
                           "2,000,000|zwei Millionen",
                           "open 24/7|rund um die Uhr",
                           "3 dogs|drei Hunde",
                           "a 3-year plan|ein dreijähriger Plan",
                           "the 2nd|der zweite",
                           "21 days|vingt-et-un jours",
                           "2 cats|две кошки",
                           "3 dogs|三只狗",
                           "100 people|einhundert Leute"}) {
    CHECK_MESSAGE(missing(pair).empty(), std::string(pair));
  }
}

TEST_CASE("numbers: another value is missing, however like it looks") {
  for (const auto& [pair, lost] :
       std::vector<std::pair<std::string, std::string>>{{"10 cats|100 Katzen", "10|"},
                                                        {"15 cats|15,5 Katzen", "15|"},
                                                        {"1.5 kg|15 kg", "1.5|"},
                                                        {"1.5 kg|5,1 kg", "1.5|"},
                                                        {"12 cats|12.000 Katzen", "12|"},
                                                        {"12,000 cats|12 Katzen", "12,000|"},
                                                        {"7,425.00|7.524,00", "7,425.00|"},
                                                        {"100万|100 million", "100|"},
                                                        {"5 million|5 Milliarden", "5|"},
                                                        {"5 dogs|17 Hunde", "5|"},
                                                        {"at 9 a.m.|um 21 Uhr", "9|"},
                                                        {"at 3:15 pm|um 15:30 Uhr", "3:15|"},
                                                        {"3 dogs|dreißig Hunde", "3|"},
                                                        {"3 dogs|dreizehn Hunde", "3|"},
                                                        {"page 2 of 7|Seite 7", "2|"},
                                                        {"500 euros|5 Millionen Euro", "500|"},
                                                        {"15 million|150", "15|"},
                                                        {"5 million|5 Euro", "5|"},
                                                        {"2,000,000 euros|zwei Euro", "2,000,000|"},
                                                        {"50 tablets|1950 Tabletten", "50|"},
                                                        {"$1,250.50|$1,250,50", "1,250.50|"}}) {
    const std::string_view shown = pair;
    CHECK_MESSAGE(missing(pair) == lost, shown);
  }
  CHECK(missing("6 dogs|Sei still", "de") == "6|");
}

TEST_CASE("numbers: any text has its own numbers, and a long one takes no time of its square") {
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    const std::string text =
        test::random_text(random, {"0", "1", "12", "000", "٣", ",", ".", ":", " ", "’", "万", " pm", "é"}, 12);
    REQUIRE(missing(fmt::format("{0}|{0}", text)).empty());
    missing(text + "|" + test::random_text(random, {"0", "7", "19", ",", ".", " ", " Mio."}, 8), "de");
  }
  std::string evens, odds;
  for (int i = 0; i < 20000; ++i) evens += std::to_string(2 * i) + "; ", odds += std::to_string(2 * i + 1) + "; ";
  CHECK(std::ranges::count(missing(evens + "|" + odds), '|') == 20000);
}
