#include "markup/spans.h"

#include <doctest/doctest.h>

namespace nmt::markup {
namespace {

// The text with each span between « and ».
std::string marked(std::string text) {
  const std::vector<Span> spans = find_spans(text);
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
  check_marks("«1,234.56», «A380» «10»:«30» «21»st");
}

TEST_CASE("spans: prose has none but its numbers") {
  check_marks("«5»% of and/or km/h, «50»%ige «5» % d'eau, $«5», a < b > c, R&D; wait--no - well -- Ein- und -ausgang");
}

TEST_CASE("spans: only unnumbered formats must keep their order") {
  CHECK(has_same_spans("%1$s of %2$d {a} {b} 7", "{b} %2$d {a} %1$s"));
  CHECK_FALSE(has_same_spans("%s of %d", "%d von %s"));
  CHECK_FALSE(has_same_spans("%s of %<PRIu64>", "%<PRIu64> von %s"));
  CHECK_FALSE(has_same_spans("No file %s", "Keine %s %s"));
  CHECK_FALSE(has_same_spans("See --all", "Siehe --alle"));
}

}  // namespace
}  // namespace nmt::markup
