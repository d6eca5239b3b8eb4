// Whole segments, with a function in place of a model: messages, accelerators, quantities, code and letter case.
#include "translate/variants.h"

#include <doctest/doctest.h>

#include <map>

#include "support/random_text.h"
#include "support/small_lexicon.h"
#include "translate/restore.h"

using namespace nmt;
using namespace nmt::translate;

namespace {

using Sayer = std::function<std::string(const std::string&)>;

Result translated(const markup::Segment& source, const Sayer& model, const std::string& language) {
  const MaskRules rules{.lexicon = test::small_lexicon(), .language = language};
  const Variants variants(source, rules);
  std::vector<Result> results;
  for (const markup::Segment& variant : variants.segments()) {
    const Masked masked = mask(variant, rules);
    std::vector<Rendering> renderings;
    for (const MaskedSentence& sentence : masked.sentences)
      renderings.push_back({read_output(masked, sentence, model(sentence.shown))});
    results.push_back(restore(masked, renderings));
  }
  return variants.join(results);
}

// The model knows just these sentences.
std::string given(const std::map<std::string, std::string>& known, std::string_view source,
                  const std::string& language = "de") {
  const auto model = [&](const std::string& shown) { return known.contains(shown) ? known.at(shown) : "? " + shown; };
  return translated(markup::scan(source), model, language).segment.text;
}

// What the model sees, with a bar after each sentence. If it copies that, the source must come back.
std::string seen_of(std::string_view source) {
  std::string all;
  const Result result = translated(
      markup::scan(source), [&](const std::string& shown) { return all += shown + '|', shown; }, "en");
  CHECK(result.segment.text == source);
  return all;
}

}  // namespace

TEST_CASE("variants: a quantity or a word that the model cannot spell is carried over whole") {
  CHECK(seen_of("It is −200 now, or ≥18, ±2.5 or ₹1,500.") == "It is X1 now, or X2, X3 or X4.|");
  CHECK(seen_of("Take 50 µg, 1½ cups, ½ of it, 10⁻³ of 2.5 m² or ≤ 5 mm.") ==
        "Take X1, X2 cups, X3 of it, X4 of X5 or X6 mm.|");
  CHECK(seen_of("From Łódź to 東京 with Widget™ now.") == "From X1 to X2 with X3 now.|");
  CHECK(seen_of("Mix H<sub>2</sub>O on 20 m<sup>2</sup> now.") == "Mix X1 on X2 now.|");
  CHECK(given({{"The bridge is old.", "Die Brücke ist alt."}}, "The bridge<sup><a href=\"#n\">1</a></sup> is old.") ==
        "Die Brücke<sup><a href=\"#n\">1</a></sup> ist alt.");
}

TEST_CASE("variants: code is copied, and the words of light markup are translated") {
  CHECK(seen_of("Run <code>make clean</code> or `list all` or ``ls it`` now.") == "Run X1 or X2 or X3 now.|");
  CHECK(seen_of("<style>p { color: red; }</style>Buy <span translate=\"no\">Green Tea</span> now.") == "Buy X1 now.|");
  CHECK(seen_of("Set max_size or firstName in notes.txt by open() or Ctrl+Shift+S.") ==
        "Set X1 or X2 in X3 by X4 or X5.|");
  CHECK(seen_of("Use $t(a.b) or {% if x %} or %2$#@files@ or { -brand } or :ref:`a-b` now.") ==
        "Use X1 or X2 or X3 or X4 or X5 now.|");
  CHECK(seen_of("## Read the [short guide](a.md) and [b]this[/b] **very** soon") ==
        "Read the short guide and this very soon|");
  CHECK(seen_of("Press <Enter your name> now.") == "Press Enter your name now.|");
  CHECK(seen_of("Go <a href=\"" + std::string(9000, 'x') + "\">there</a>.") == "Go there.|");
  CHECK(given({{"17 files were deleted", "17 Dateien wurden gelöscht"}}, "%count% files were deleted") ==
        "%count% Dateien wurden gelöscht");
}

TEST_CASE("variants: a word is translated without its accelerator or escapes, which are then put back") {
  const std::map<std::string, std::string> known{{"Files", "Dateien"},
                                                 {"Exit", "Beenden"},
                                                 {"Save all...", "Alles speichern..."},
                                                 {"File", "ファイル"},
                                                 {"Ask the R&D team.", "Frag das F&E-Team."},
                                                 {"Don't go.", "Geht's nicht."},
                                                 {"Find & replace", "Suchen & ersetzen"}};
  CHECK(given(known, "&Files") == "&Dateien");
  CHECK(given(known, "Fi_les") == "_Dateien");
  CHECK(given(known, "Exi&t") == "&Beenden");
  CHECK(given(known, "_Save all…") == "Alles _speichern…");
  CHECK(given(known, "&File", "ja") == "ファイル(&F)");
  CHECK(given(known, "Find && replace") == "Suchen && ersetzen");
  CHECK(given(known, "Ask the R&amp;D team.") == "Frag das F&amp;E-Team.");
  CHECK(given(known, "&Ask the R&amp;D team.") == "Fr&ag das F&amp;E-Team.");
  CHECK(given(known, "Don&#39;t go.") == "Geht&#39;s nicht.");
}

TEST_CASE("variants: each branch of an ICU message is translated in its sentence, with the target's categories") {
  const std::string source = "You have {n, plural, =0 {no file} one {# file} other {# files}} here.";
  CHECK(given({{"You have no file here.", "Sie haben keine Datei hier."},
               {"You have 1 file here.", "Sie haben 1 Datei hier."},
               {"You have 2 files here.", "Sie haben 2 Dateien hier."}},
              source) == "Sie haben {n, plural, =0 {keine Datei} one {# Datei} other {# Dateien}} hier.");
  CHECK(given({{"1 file", "1 plik"}, {"2 files", "2 pliki"}, {"5 files", "5 plików"}, {"X1 files", "X1 pliku"}},
              "{n, plural, one {# file} other {# files}}",
              "pl") == "{n, plural, one {# plik} few {# pliki} many {# plików} other {# pliku}}");
  CHECK(given({{"He is here", "Er ist {da}"}, {"They are here", "Sie sind da"}},
              "{g, select, male {He is here} other {They are here}}") ==
        "{g, select, male {Er ist} other {Sie sind da}}");
  std::string many;
  for (int i = 0; i < 7; ++i) many += "{g, select, male {he} other {they}} ";
  CHECK(translated(markup::scan(many), std::identity(), "de").issues.at(0).kind == Issue::Kind::untranslated);
}

TEST_CASE("variants: no branch of a message is lost, and one that cannot be read is reported") {
  CHECK(given({{"No file", "Keine Datei"}, {"1 file", "1 Datei"}, {"2 files", "2 Dateien"}},
              "{n, plural, zero {No file} one {# file} other {# files}}") ==
        "{n, plural, zero {Keine Datei} one {# Datei} other {# Dateien}}");
  CHECK(seen_of("{g, SELECT, male {He is here} other {They are here}}") == "He is here|They are here|");
  CHECK(seen_of("{g, select, a {Use '{'name'}' now} other {Go}}") == "Use X1 now|Go|");
  for (const char* source : {"{g, select, male {He} female {She}}", "There {0,choice,0#is none|1#is one}."}) {
    const Result result = translated(markup::scan(source), std::identity(), "de");
    CHECK(result.segment.text == source);
    CHECK(result.has_failed());
  }
  CHECK(seen_of("Open, select, and copy {0, number, integer} now.") == "Open, select, and copy X1 now.|");
}

TEST_CASE("variants: an apostrophe never quotes a placeholder") {
  const std::map<std::string, std::string> known{{"Can't open 'X1' now", "N'ouvre pas 'X1'"},
                                                 {"Open 'X1' now", "Ouvre 'X1'"},
                                                 {"Go", "Va"},
                                                 {"Open X1", "Ouvre l'X1"}};
  CHECK(given(known, "Can''t open ''{0}'' now") == "N''ouvre pas ''{0}''");
  CHECK(given(known, "{g, select, a {Open ''{name}'' now} other {Go}}") ==
        "{g, select, a {Ouvre ''{name}''} other {Va}}");
  CHECK(given(known, "Open {name}") == "Ouvre l’{name}");
  CHECK(given(known, "Open '{name}' now") == "Ouvre '{name}'");
  CHECK(seen_of("Set {name} to '' now") == "Set X1 to '' now|");
}

TEST_CASE("variants: whatever the model says, a message stays one") {
  Random random(1);
  const markup::Segment source =
      markup::scan("Hi {name}, {g, select, a {it's {n, plural, one {# cat} other {# <b>cats</b>}}} other {none}} now.");
  for (int round = 0; round < 300; ++round) {
    const auto model = [&](const std::string& /*any*/) {
      return "Wort" + test::random_text(random, {" eins", " X1", " 1", " 2", "'", "{", "}", "#", " ", "."}, 8);
    };
    const Result result = translated(source, model, "de");
    CAPTURE(result.segment.text);
    REQUIRE(!markup::find_skeleton(result.segment.text).empty());
    REQUIRE(describe(result.issues).find("ICU") == std::string::npos);
  }
  // Outside the choice, the apostrophe would meet the quotes of the sign.
  const Result crossed = translated(markup::scan("Go '{'{g, select, a {'now} other {on}}"), std::identity(), "de");
  CHECK(describe(crossed.issues) == "the translation is no valid ICU message");
}

TEST_CASE("variants: the target has its own spacing and capitals, and no Thai sentence vanishes") {
  CHECK(given({{"One two.", "一二。"}, {"Six ten.", "六十。"}}, "One two. Six ten.", "zh") == "一二。六十。");
  CHECK(given({{"One two.", "Kedi ılık."}}, "ONE TWO.", "tr") == "KEDİ ILIK.");
  CHECK(given({{"One seven", "Eins seven"}}, "One Seven") == "Eins Seven");
  const markup::Segment thai = markup::scan("สุนัข แมว");
  const Variants variants(thai, {test::small_lexicon()});
  REQUIRE(variants.segments().size() == 2);
  CHECK(variants.segments()[1].codes.at(0).role == markup::Role::boundary);
  const auto chosen = [&](const std::string& whole) {
    std::vector<Result> results{{{whole}}, {{"A dog. A cat."}}};
    return variants.join(results).segment.text;
  };
  CHECK(chosen("A dog.") == "A dog. A cat.");
  CHECK(chosen("A dog and a cat.") == "A dog and a cat.");
}
