// Masking and restoring, with a text of the test's own in place of a model's.
#include "translate/restore.h"

#include <doctest/doctest.h>

#include <set>

#include "support/random_text.h"
#include "support/small_lexicon.h"
#include "translate/check.h"
#include "translate/copies.h"
#include "translate/letters.h"

using namespace nmt;
using namespace nmt::translate;

namespace {

const MaskRules& usual_rules() {
  static const MaskRules rules{test::small_lexicon()};
  return rules;
}

// With a bar after each sentence.
std::string shown(std::string_view text, const MaskRules& rules = usual_rules()) {
  std::string all;
  for (const MaskedSentence& sentence : mask(markup::scan(text), rules).sentences) all += sentence.shown + '|';
  return all;
}

Result restored(const Masked& masked, const std::function<std::string(const MaskedSentence&)>& model) {
  std::vector<Rendering> renderings;
  std::vector<Issue> issues;
  for (const MaskedSentence& sentence : masked.sentences) {
    const std::string said = model(sentence);
    renderings.push_back({read_output(masked, sentence, said)});
    check_sentence(sentence, {.said = said}, issues);
  }
  Result result = restore(masked, renderings);
  check_segment(masked, result.segment, "", issues);
  result.issues.insert(result.issues.end(), issues.begin(), issues.end());
  return result;
}

// The translation if the model says this, and then the kind of each issue in brackets.
std::string outcome(std::string_view source, const std::string& said, const MaskRules& rules = usual_rules()) {
  const Result result =
      restored(mask(markup::scan(source), rules), [&](const MaskedSentence& /*any*/) { return said; });
  std::string text = result.segment.text;
  for (const Issue& issue : result.issues) text.append(" [").append(name_of(issue.kind)) += ']';
  return text;
}

}  // namespace

TEST_CASE("mask: the model sees sentences, with a token for each placeholder and no tags") {
  CHECK(shown("  <b>Save</b> {name} to %s:%d. See https://a.example now!\n") == "Save X1 to X2.|See X1 now!|");
  CHECK(shown("The X1 has %s.") == "The X1 has X2.|");
  CHECK(shown("ONE TWO") == "One two|");
  CHECK(shown("3.14 %s").empty());
  CHECK(shown("Copy %5d to {name}, not --all", {.lexicon = test::small_lexicon(), .knows_formats = true}) ==
        "Copy %5d to %s, not --all|");
  CHECK(shown("it &apos;s &copy; me", {.lexicon = test::small_lexicon(), .knows_escapes = true}) ==
        "it &apos;s X1 me|");
  CHECK(shown("<b>ONE</b> %s. Two.", {.lexicon = test::small_lexicon(), .protects = false}) == "<b>ONE</b> %s. Two.|");
}

TEST_CASE("mask: a sentence that is too long is cut, at punctuation if it can be") {
  const MaskRules rules{.lexicon = test::small_lexicon(), .most_ids = 8};
  CHECK(shown("one two six ten four, nine two six ten one two", rules) ==
        "one two six ten four,|nine two six ten one two|");
  CHECK(outcome("one two six ten four, nine two six ten one two", "a", rules) == "a a [split]");
}

TEST_CASE("restore: a right translation is never changed") {
  for (const auto& [source, said] : std::vector<std::pair<std::string, std::string>>{
           {"The shop opens at 7:30 p.m.", "Der Shop öffnet um 19.30 Uhr."},
           {"The meeting starts at 3:15 pm.", "Das Treffen beginnt um 15:15 Uhr."},
           {"We close at 9 p.m. every day.", "Wir schließen jeden Tag um 21.00 Uhr."},
           {"It was built in the 1980s.", "Es wurde in den 80er Jahren gebaut."},
           {"The shop is open 24/7.", "Der Shop ist rund um die Uhr geöffnet."},
           {"I have 3 dogs.", "Ich habe drei Hunde."},
           {"The five percent rule applies.", "Die 5 %-Hürde gilt."},
           {"Open the settings, then the tools.", "Öffnen Sie Einstellungen > Werkzeuge -a und/oder ./b.c."}}) {
    CHECK(outcome(source, said) == said);
  }
}

TEST_CASE("restore: a doubtful number or a missing term is reported, and the model's words stand") {
  CHECK(outcome("I have 407 dogs.", "Ich habe 470 Hunde.") == "Ich habe 470 Hunde. [number]");
  CHECK(outcome("I have 407 dogs.", "Ich habe Hunde.") == "Ich habe Hunde. [number]");
  memory::Glossary glossary;
  glossary.add("file", "Datei");
  const MaskRules rules{.lexicon = test::small_lexicon(), .glossary = &glossary};
  CHECK(outcome("The project file is gone.", "Die Projektdatei ist weg.", rules) == "Die Projektdatei ist weg.");
  CHECK(outcome("The project file is gone.", "Die Akte ist weg.", rules) == "Die Akte ist weg. [term]");
}

TEST_CASE("restore: placeholders come out whole, once and in their order, and no word gives way to one") {
  CHECK(outcome("Copy {a} to {b}.", "Nach X2 kopiere X1.") == "Nach {b} kopiere {a}.");
  CHECK(outcome("Copy %s to %d.", "Nach X2 kopiere X1.") == "Nach %s kopiere %d. [code]");
  CHECK(outcome("Copy %s now.", "Kopiere jetzt.") == "Kopiere %s jetzt. [code]");
  CHECK(outcome("Copy %s now.", "Kopiere X1 jetzt X1.") == "Kopiere %s jetzt. [code]");
  CHECK(outcome("Copy %s now.", "Kopiere X17 jetzt.") == "Kopiere %s jetzt. [code]");
  CHECK(outcome("Copy it now.", "Kopiere %s <b>es jetzt.") == "Kopiere es jetzt. [code]");
  CHECK(outcome("In $HOME now.", "Im X1ordner.") == "Im $HOME ordner.");
  CHECK(outcome("DELETE %s NOW", "Lösche X1 jetzt") == "LÖSCHE %s JETZT");
  CHECK(outcome("Copy %s now.", " ") == "Copy %s now. [untranslated]");
}

TEST_CASE("restore: tags go round the words that lose most without theirs") {
  const Masked masked = mask(markup::scan("<b>Save</b> the file."), usual_rules());
  const MaskedSentence& sentence = masked.sentences.at(0);
  Rendering rendering{read_output(masked, sentence, "Die Datei speichern.")};
  rendering.probes = choose_probes(sentence, rendering.wording.words, /*aligns=*/true);
  REQUIRE(rendering.probes.size() == 3);
  rendering.probes[0].losses = {0, 0, 9, 0};
  rendering.probes[1].losses = {4, 0, 0, 0};
  rendering.probes[2].losses = {1, 9, 0, 0};
  const Result result = restore(masked, {&rendering, 1}, /*aligns=*/true);
  CHECK(result.segment.text == "Die Datei <b>speichern</b>.");
  CHECK(result.alignment == std::vector<std::array<size_t, 2>>{{0, 2}, {1, 0}, {2, 1}});
}

TEST_CASE("restore: a model that copies raises no doubt, and whatever another says, the codes are the source's") {
  const std::vector<std::string_view> sources{" one",        " Two",
                                              " six.",       " %s",
                                              " {n}",        " $HOME",
                                              " <b>ten</b>", " <i><b>one</b> two</i>",
                                              " <x/>",       "\tnine",
                                              " &amp;",      " 407",
                                              " --all",      " https://a.example/b"};
  const std::vector<std::string_view> sayings{" eins", "zwei", " X1", "X2", " X3", ".", " %", "d", "{",
                                              "}",     "<",    ">",   "$",  "&",   ";", "/",  "-", " 7"};
  const auto spans_of = [](std::string_view text) {
    std::multiset<std::string_view> all;
    for (const markup::Span& span : markup::find_spans(text)) {
      if (markup::is_active(span.kind)) all.insert(span.in(text));
    }
    return all;
  };
  Random random(1);
  int64_t failures = 0;
  for (int round = 0; round < 1000; ++round) {
    const markup::Segment source = markup::scan(test::random_text(random, sources, 9));
    CAPTURE(source.text);
    const Masked masked = mask(source, usual_rules());
    const Result copy = restored(masked, [](const MaskedSentence& sentence) { return sentence.shown; });
    REQUIRE(copy.issues.empty());
    REQUIRE(markup::has_same_codes(source, copy.segment));
    const Result other =
        restored(masked, [&](const MaskedSentence& /*any*/) { return "Wort" + test::random_text(random, sayings, 9); });
    CAPTURE(other.segment.text);
    REQUIRE(markup::has_same_codes(source, other.segment));
    REQUIRE(spans_of(other.segment.text) == spans_of(source.text));
    failures += std::ranges::count(other.issues, Issue::Kind::untranslated, &Issue::kind);
  }
  CHECK(failures < 10);
}

TEST_CASE("mask: a term is not sought in an identifier, a plural is known as one, and a version keeps its point") {
  memory::Glossary glossary;
  glossary.add("file", "Datei");
  const MaskRules rules{.lexicon = test::small_lexicon(), .glossary = &glossary};
  const auto terms = [&](std::string_view text) { return mask(markup::scan(text), rules).sentences.at(0).terms; };
  CHECK((terms("Install desktop-file-utils now").empty() && terms("file-roller").empty()));
  CHECK((!terms("It is file-based").at(0).is_plural && terms("Two files").at(0).is_plural));
  CHECK(outcome("Take 0.7 or newer.", "Nimm 0,7 oder neuer.") == "Nimm 0,7 oder neuer. [term]");
  CHECK(outcome("Take version 0.7.", "Nimm Version 0.7.") == "Nimm Version 0.7.");
  CHECK(outcome("Take 0.7 litres.", "Nimm 0,7 Liter.") == "Nimm 0,7 Liter.");
}

TEST_CASE("restore: a word that is copied is on the side of a tag that it was") {
  CHECK(outcome("Now read with great care <b>General Public License</b> one.",
                "Die General Public License lese man jetzt sehr gut.") ==
        "Die <b>General Public License</b> lese man jetzt sehr gut.");
}

TEST_CASE("copies: a short copy is one of ordinary words") {
  const auto echo = [](std::string_view source, std::string_view said) {
    return echo_of(source, said, test::small_lexicon());
  };
  CHECK(echo("Seven X1.", "seven X1").is_short_copy());
  CHECK(!echo("Seven X1.", "Sieben X1.").is_short_copy());
  CHECK(!echo("Qwrtz seven", "Qwrtz seven").is_short_copy());
  CHECK(echo("seven nine", "sieben nine").repeated == 1);
}

TEST_CASE("letters: a known word gives its capital to a blank that it fits") {
  CHECK(known_first_letter("ffnen Sie", "Bitte Öffnen Sie") == "ö");
  CHECK(known_first_letter("nderungen", "Öl Änderung") == "ä");
  CHECK(known_first_letter("lter", "Öl").empty());
}
