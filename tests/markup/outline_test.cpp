#include "markup/outline.h"

#include <doctest/doctest.h>

#include "memory/glossary.h"
#include "support/random_text.h"
#include "text/unicode.h"

using namespace nmt;
using namespace nmt::markup;
using namespace nmt::memory;
using namespace nmt::text;

namespace {

bool is_common_word(std::string_view word) {
  return std::string_view(" the he then ok up file it health however ").find(" " + to_lower(word) + " ") !=
         std::string_view::npos;
}

// With a literal and a mark each between the first and the second of its brackets.
std::string drawn(const Sentence& sentence, std::string_view text, std::string_view of_literal,
                  std::string_view of_mark) {
  std::string drawing;
  const auto add = [&](const Range& range, std::string_view brackets) {
    drawing.append(brackets.substr(0, 1)).append(range.in(text)).append(brackets.substr(brackets.size() / 2));
  };
  auto literal = sentence.literals.begin();
  for (size_t at = 0; at <= sentence.words.size(); ++at) {
    for (const Mark& mark : sentence.marks) {
      if (mark.at == at) add(mark.range, of_mark);
    }
    sentence.words[at] == Literal::sign ? add((literal++)->range, of_literal)
                                        : (void)drawing.append(sentence.words, at, 1);
  }
  return drawing;
}

// What is copied stands between bars, a literal in brackets, and a mark in braces.
std::string drawn(std::string_view text, const OutlineRules& rules = {is_common_word}) {
  const Outline outline = outline_of(scan(text), rules);
  std::string drawing;
  for (const Sentence& sentence : outline.sentences)
    drawing.append(sentence.before.in(text)) += "|" + drawn(sentence, text, "[]", "{}") + "|";
  return drawing.append(outline.after.in(text));
}

std::string terms_in(const Glossary& glossary, std::string_view sentence, bool any_case = false) {
  std::string found;
  for (const TermUse& use : glossary.find(sentence, any_case))
    found += std::string(use.range.in(sentence)) + "=" + use.target + ";";
  return found;
}

}  // namespace

TEST_CASE("outline: sentences end at their stops, but not at abbreviations, initials or ordinals") {
  for (const std::string_view expected :
       {"|A dog runs.| |A man sleeps!|  |Two girls play?|", "|Mr. Smith met Dr. J. Brown, e.g. at No. 10.|",
        "|He left the U.S.| |Then he came back.|", "|The U.S. Senate met on 3. Oktober.|", "|Click OK.| |Restart it.|",
        "|\"Why?\" he asked.| |\"Go.\"| |It rained.|", "|cannot open file.| |try again|", "|你好。||再见。|",
        "|Linking failed.| |see \"log\".| |then go|", "|It was 1999.| |Smith left.|",
        "|Take approx. five, etc. and go.|", "|Ask the U.S. Health Department.|", "|It is the U.S.| |However, go.|"}) {
    std::string text(expected);
    std::erase(text, '|');
    CHECK(drawn(text) == expected);
  }
  CHECK(drawn("A dog runs. A man sleeps.", {}) == "|A dog runs. A man sleeps.|");
}

TEST_CASE("outline: each kind of span is copied, stands as a word, or goes between words") {
  CHECK(drawn("  Name:\t%s\n") == "  |Name:|\t%s\n");
  CHECK(drawn("See https://a.example/B.C?d=1. Then %s:%d is 100%%.") ==
        "|See [https://a.example/B.C?d=1].| |Then [%s:%d] is [100%%].|");
  CHECK(drawn("<p><b>Save</b> it.<br/>Now 😀</p>") == "<p>|{<b>}Save{</b>} it.|<br/>|Now| 😀</p>");
  CHECK(drawn("<g>One day. Two days.</g>") == "<g>|One day.| |Two days.|</g>");
  CHECK(drawn("Delete <x/> now<x/>, or<x/>not") == "|Delete [<x/>] now{<x/>}, or{<x/>} not|");
  CHECK(drawn("a wrapped\nline\nAnother") == "|a wrapped{\n} line|\n|Another|");
  CHECK(drawn("my\u00A0fa\u00ADmily") == "|my family|");
  CHECK(drawn("a \x1B[31mred\x1B[0m one") == "|a {\x1B[31m}red{\x1B[0m} one|");
  CHECK(drawn("A380 3.14 *** %s") == "A380 3.14 *** %s");
  CHECK(drawn("a < b {c d} e", {.can_pass = [](std::string_view) { return false; }}) == "|a [<] b {{}c d{}} e|");
}

TEST_CASE("outline: nothing but spaces is lost or added, however it is cut") {
  Random random(1);
  const std::vector<std::string_view> parts{"a",  "Word", " ",  " ", ". ",    "%s", "<b>", "</b>", "<x/>", "\n",
                                            "\t", "猫",   "。", "7", "&amp;", "😀",  "-v",  "<p>",  "\\n"};
  for (int round = 0; round < 2000; ++round) {
    std::string text = test::random_text(random, parts, 12), again;
    Outline outline = outline_of(scan(text), {is_common_word});
    for (Sentence& first : outline.sentences) {
      const Sentence second = count_characters(first.words) > 1 ? cut_in_two(first) : Sentence();
      again.append(first.before.in(text)) += drawn(first, text, "", "") + drawn(second, text, "", "");
    }
    again += outline.after.in(text);
    for (std::string* both : {&text, &again}) std::erase_if(*both, [](char byte) { return byte == ' '; });
    REQUIRE(again == text);
  }
}

TEST_CASE("words: capitals and titles are told from plain sentences") {
  for (const char* text : {"DO NOT DELETE", "GROßE STRAßE 7", "ЭТО ДОМ"}) CHECK(casing_of(text) == Casing::capitals);
  for (const char* text : {"Save File As", "The Lord of the Silver Rings"}) CHECK(casing_of(text) == Casing::title);
  for (const char* text : {"Anna and Tom went home", "I", "Hello", "我用USB", "He is in New York now"})
    CHECK(casing_of(text) == Casing::plain);
  CHECK(to_lower(to_upper("Straße über")) == "straße über");
}

TEST_CASE("glossary: the longest term of whole words is found, in any case but for names and acronyms") {
  Glossary glossary;
  for (const auto& [source, target] : std::vector<Term>{{"file", "Datei"},
                                                        {"file", "Akte"},
                                                        {" file\u00A0system ", "Dateisystem"},
                                                        {"IT", "EDV"},
                                                        {"Apple", "Apple"},
                                                        {"Save", "Sichern"},
                                                        {"C++", "C++"},
                                                        {"猫", "Katze"}})
    glossary.add(source, target);
  CHECK(terms_in(glossary, "File systems: a file system, a profile") == "File=Datei;file system=Dateisystem;");
  CHECK(terms_in(glossary, "It is IT; save an apple for Apple's C++") == "IT=EDV;save=Sichern;Apple=Apple;C++=C++;");
  CHECK(terms_in(glossary, "我的猫很好") == "猫=Katze;");
}
