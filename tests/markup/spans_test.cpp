#include "markup/spans.h"

#include <doctest/doctest.h>

#include <ctime>

namespace nmt::markup {
namespace {

// The text with each span between « and ».
std::string marked(std::string text, std::string_view directive_signs = {}) {
  const std::vector<Span> spans = directive_signs.empty() ? find_spans(text) : find_all_spans(text, {directive_signs});
  for (auto span = spans.rbegin(); span != spans.rend(); ++span) text.insert(span->end, "»").insert(span->begin, "«");
  return text;
}

void check_marks(const std::string& expected) {
  std::string text = expected;
  for (const std::string_view mark : {"«", "»"}) {
    while (text.find(mark) != std::string::npos) text.erase(text.find(mark), mark.size());
  }
  CHECK(marked(text) == expected);
}

TEST_CASE("spans: placeholders are found in all the forms that gettext checks") {
  check_marks("«%s»: «%2$-8.3f», «%.*s» «%1$*2$d» «%lld» «%zu»B «%<PRIu64>» «%08<PRIx32>» «%'d» «%d»«%%» «% d».");
  check_marks("«%(name)s» «%(n)05d» «%1», «%L2». «%Y»-«%m» «%@» «%<»«%qs»«%>» «%{count}»");
  check_marks("«{}» «{0}» «{name!r:>{width}}» «{0, number, #}» «{{ user }}» «}}» {two words}");
  check_marks("«$HOME» «${a:-b c}» «$(CC)» «%PATH%» line«\\n»");
}

TEST_CASE("spans: tags, addresses, paths, options and emoji end before the sentence's punctuation") {
  check_marks("«<a href=\"x>y\">»A«</a>»«<x id=\"1\"/>» «<!-- a > b -->» «&amp;» «&#xA9;» «<0>»");
  check_marks("(«https://a.example/b_(c)?d=1&e=%20f»), «www.example.org». <«a.b+c@example.org»>");
  check_marks("«/etc/fstab», «~/.config/a». «../x» «src/main.c» «C:\\new\\a.txt». «/tmp/»«%s»");
  check_marks("«-v», «--dry-run» [«--width=COLS»] '«-f»' «--name=»«%s»");
  check_marks("Hi «👍🏽» «👨‍👩‍👧» «🇩🇪» «❤️»! «1️⃣»");
  check_marks("a «\x1B[31m»red«\x1B[0m» one");
}

TEST_CASE("spans: light markup that never closes takes linear time") {
  for (const std::string_view part : {"`", "*", "[a] ", "[a]( "}) {
    const auto seconds = [&](int count) {
      std::string text;
      for (int i = 0; i < count; ++i) text += part;
      const std::clock_t start = std::clock();
      find_all_spans(text + "[/a])", {});
      return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    };
    CAPTURE(part);
    CHECK(seconds(40000) < 30 * seconds(4000) + 0.05);
  }
}

TEST_CASE("spans: prose has none") {
  check_marks(
      "5% of and/or km/h, 50%ige 5 %-Hürde 5 % d'eau, $5, a < b > c, R&D; wait--no - well -- Ein- und -ausgang");
}

TEST_CASE("spans: in a format string, every directive sign begins a code") {
  CHECK(marked("50% of %d", "%") == "50«% of» «%d»");
  CHECK(marked("~A and ~10,2F~% in ~/bin", "~") == "«~A» and «~10,2F»«~%» in «~/»bin");
}

}  // namespace
}  // namespace nmt::markup
