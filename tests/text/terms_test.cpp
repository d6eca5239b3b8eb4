#include "text/terms.h"

#include <doctest/doctest.h>

#include "memory/glossary.h"

using namespace nmt::text;

TEST_CASE("terms: one counts anywhere in a compound, but a short one not inside any word") {
  CHECK(has_term("Die Projektdateien", "Datei"));
  CHECK(has_term("der Dateityp", "Typ"));
  CHECK(has_term("打开文件夹", "文件"));
  CHECK(!has_term("Es ist kalt", "alt"));
  CHECK(!has_term("ein Iphone", "iPhone"));
  CHECK(!has_term("Modell X12", "X1"));
  CHECK(!has_term("ist geöffnet", "öffnen"));
}

TEST_CASE("terms: one from a glossary counts in any inflection") {
  for (const auto& [text, term] :
       std::vector<std::pair<const char*, const char*>>{{"Sie ist geöffnet", "öffnen"},
                                                        {"Ändern Sie es", "Änderung"},
                                                        {"Alle Einträge", "Eintrag"},
                                                        {"Melden Sie sich an", "anmelden"},
                                                        {"Er ist angemeldet", "anmelden"},
                                                        {"in der geteilten Ablage", "geteilte Ablage"},
                                                        {"Открой папку", "папка"},
                                                        {"les mots du passe", "mot de passe"}}) {
    const std::string_view shown = text;
    CAPTURE(shown);
    CHECK(has_inflected_term(text, term));
  }
  CHECK(!has_inflected_term("Die Daten", "Datei"));
  CHECK(!has_inflected_term("Melden Sie es", "anmelden"));
  CHECK(!has_inflected_term("in der Ablage", "geteilte Ablage"));
}

TEST_CASE("terms: a glossary finds the plural of a term, but no other word") {
  nmt::memory::Glossary glossary;
  for (const char* term : {"tab", "box", "entry", "shared drive", "plan"}) glossary.add(term, "x");
  CHECK(glossary.find("Tabs, boxes, entries and shared drives", false).size() == 4);
  CHECK(glossary.find("The table of planes", false).empty());
}
