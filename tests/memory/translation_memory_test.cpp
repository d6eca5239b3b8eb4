#include "memory/translation_memory.h"

#include <fmt/format.h>

#include "memory/glossary.h"
#include "memory/sentence_pairs.h"
#include "support/helpers.h"
#include "support/random_text.h"

using namespace nmt;
using memory::TranslationMemory;

namespace {

std::string found_in(const TranslationMemory& memory, std::string_view source, std::string_view language = "de") {
  const std::optional<markup::Segment> found = memory.find(markup::scan(source), language);
  return found ? found->text : "nothing";
}

std::string recalled(std::string_view stored, std::string_view target, std::string_view source,
                     std::string_view language = "de") {
  TranslationMemory memory;
  memory.add(stored, target);
  return found_in(memory, source, language);
}

std::string unit(std::string_view attributes, std::string_view english, std::string_view german) {
  return fmt::format(
      R"(<tu {}><tuv xml:lang="de-DE"><seg>{}</seg></tuv><tuv xml:lang="en-US"><seg>{}</seg></tuv></tu>)", attributes,
      german, english);
}

std::string tmx(const std::string& units) { return "<tmx><header/><body>" + units + "</body></tmx>"; }

}  // namespace

TEST_CASE("memory: the same text gets its translation as it is, and other words get none") {
  CHECK(recalled("Copy %s to %s", "Nach %2$s: %1$s", "Copy %s to %s") == "Nach %2$s: %1$s");
  CHECK(recalled("5 miles", "8 km", "5 miles") == "8 km");
  CHECK(recalled("Open the file.", "Datei öffnen.", "Do not open the file.") == "nothing");
  CHECK(recalled("Open the file.", "Datei öffnen.", "Open the file?") == "nothing");
  CHECK(recalled("Open the\nfile.\n", "Datei\n  öffnen.\n", " Open  the file.") == " Datei öffnen.");
  CHECK(recalled("Open it.", "Bitte\nöffnen.", "Open it.") == "Bitte öffnen.");
}

TEST_CASE("memory: placeholders and tags are replaced, wherever the translation has them") {
  CHECK(recalled("{0} of {1}", "{1}: {0}", "{part} of {all}") == "{all}: {part}");
  CHECK(recalled("%s in %s", "%s im %s-Ordner", "{a} in {b}") == "{a} im {b}-Ordner");
  CHECK(recalled("Use %1 and %10", "%10 und %1", "Use %2 and %3") == "%3 und %2");
  CHECK(recalled("<b>Save</b> <i>it</i>", "<i>Es</i> <b>sichern</b>", "<g id=\"1\">Save</g> <g id=\"2\">it</g>") ==
        "<g id=\"2\">Es</g> <g id=\"1\">sichern</g>");
  CHECK(recalled("<b>Save</b> it", "Es <b>sichern</b>", "Save it") == "Es sichern");
  CHECK(recalled("<b>Save</b> before <b>Delete</b>", "Vor <b>Löschen</b> <b>Sichern</b>",
                 R"(<a href="s">Save</a> before <a href="d">Delete</a>)") == "nothing");
  CHECK(recalled("<p>Save it</p>", "<p>Es sichern</p>", "Save it") == "Es sichern");
  CHECK(recalled("Save it", "Es sichern", "<b>Save</b> it") == "nothing");
  CHECK(recalled("{0} of {1}", "{1}: {0}", "%s of %d") == "nothing");
  CHECK(recalled("Hello {0}", "Hallo", "Hello {1}") == "nothing");
  CHECK(recalled("Copy %s to %s", "Nach %2$s: %1$s", "Copy %d to %s") == "nothing");
}

TEST_CASE("memory: numbers are replaced, unless that could change the meaning or the grammar") {
  CHECK(recalled("Page 3 of 12", "Von 12 Seite 3", "Page 12 of 30") == "Von 30 Seite 12");
  CHECK(recalled("It costs 1,500.25 euros", "Es kostet 1.500,25 Euro", "It costs 7,300.99 euros") ==
        "Es kostet 7.300,99 Euro");
  CHECK(recalled("Page 3 of 3", "Seite 3 von 3", "Page 2 of 3") == "nothing");
  CHECK(recalled("Walk 5 miles", "Geh 5 Meilen (8 km)", "Walk 7 miles") == "nothing");
  CHECK(recalled("Wait 2 days", "Warte zwei Tage", "Wait 3 days") == "nothing");
  CHECK(recalled("Walk 5 miles", "Geh 5 Meilen (8km)", "Walk 7 miles") == "nothing");
  CHECK(recalled("Walk 5 miles in 2 hours", "Geh 5 Meilen (8 km) in zwei Stunden", "Walk 7 miles in 2 hours") ==
        "nothing");
  CHECK(recalled("Open until 12:30 pm", "Bis 12:30 Uhr offen", "Open until 6:30 pm") == "nothing");
  CHECK(recalled("At 9 a.m. sharp", "Punkt 9 Uhr", "At 12 a.m. sharp") == "nothing");
  CHECK(recalled("Use 9 amps", "Nimm 9 Ampere", "Use 12 amps") == "Nimm 12 Ampere");
  CHECK(recalled("Use utf8", "Nimm utf8", "Use utf16") == "nothing");
  CHECK(recalled("Delete 5 files", "Удалить 5 файлов", "Delete 7 files", "ru") == "Удалить 7 файлов");
  CHECK(recalled("Delete 5 files", "Удалить 5 файлов", "Delete 2 files", "ru") == "nothing");
}

TEST_CASE("memory: numbers are replaced in scripts that have no spaces") {
  CHECK(recalled("删除3个文件", "Delete 3 files", "删除12个文件", "en") == "Delete 12 files");
  CHECK(recalled("Delete 3 files", "3個のファイルを削除", "Delete 12 files", "ja") == "12個のファイルを削除");
  CHECK(recalled("Delete 3 files", "ลบ3ไฟล์", "Delete 12 files", "th") == "ลบ12ไฟล์");
  CHECK(recalled("3月5日に届く", "Arrives on March 5", "4月5日に届く", "en") == "nothing");
  CHECK(recalled("5万円です", "It is 50,000 yen", "6万円です", "en") == "nothing");
  CHECK(recalled("使用utf8编码", "Use utf8", "使用utf16编码", "en") == "nothing");
}

TEST_CASE("memory: a pair that spells out its number is no example for a source with another") {
  TranslationMemory memory;
  memory.add("Please wait 2 days for it", "Bitte warte zwei Tage darauf");
  CHECK(memory.find_near(markup::scan("Please wait 3 days for it"), "de").empty());
  CHECK(memory.find_near(markup::scan("Please wait 2 days for them"), "de").size() == 1);
}

TEST_CASE("memory: the newest pair wins, but the same text comes before one that must be changed") {
  const test::TempFolder folder;
  const std::string dated = folder.write(
      "a.tmx", tmx(unit(R"(changedate="20240301T000000Z")", "Open", "neu") +
                   unit(R"(creationdate="20230101T000000Z")", "Open", "alt") + unit("", "Wait 2 days", "2 Tage")));
  const std::string later = folder.write("b.tsv", "de\ten\nerst\tClose\ndann\tClose\nNoch 5 Tage\tWait 5 days\n");
  TranslationMemory memory;
  memory.read({{{dated, "en", "de"}, {later, "en", "de"}}});
  CHECK(memory.size() == 4);
  CHECK((found_in(memory, "Open") == "neu" && found_in(memory, "Close") == "dann"));
  CHECK((found_in(memory, "Wait 2 days") == "2 Tage" && found_in(memory, "Wait 9 days") == "Noch 9 Tage"));
  memory.add("Open", "neuer");
  CHECK(found_in(memory, "Open") == "neuer");
}

TEST_CASE("memory: a pair that turns its placeholders round is no example for formats that must keep their order") {
  TranslationMemory memory;
  memory.add("Copy {0} to {1} now", "Nach {1} wird {0} kopiert");
  CHECK(memory.find_near(markup::scan("Copy %s to %s"), "de").empty());
  CHECK(memory.find_near(markup::scan("Copy {a} to {b}"), "de").size() == 1);
}

TEST_CASE("memory: the wanted variety of a language beats a newer one, in a glossary too") {
  const test::TempFolder folder;
  const auto swiss = [](std::string_view english, std::string_view german) {
    std::string text = unit("", english, german);
    return text.replace(text.find("de-DE"), 5, "de-CH");
  };
  const std::string units =
      folder.write("a.tmx", tmx(unit("", "street", "Straße") + swiss("street", "Strasse") + swiss("bike", "Velo")));
  const std::string table = folder.write("a.csv", "Anglais;de-DE;de-CH\nstreet;Straße;Strasse\n");
  for (const std::string& path : {units, table}) {
    for (const auto& [language, wanted] : {std::pair("de-DE", "Straße"), {"de_CH", "Strasse"}}) {
      TranslationMemory memory;
      memory.read({{{path, "en", language}}});
      CHECK(found_in(memory, "street") == wanted);
      CHECK((path == table || found_in(memory, "bike") == "Velo"));
      CHECK(memory::Glossary::read({path, "en", language}).find("a street", false).at(0).target == wanted);
    }
  }
}

TEST_CASE("memory: a paragraph gives its sentences only if they plainly go together") {
  using Pairs = std::vector<std::array<std::string_view, 2>>;
  CHECK(memory::sentence_pairs("The dog barks. It rains.\nBye", "Der Hund bellt. Es regnet.\nTschüss") ==
        Pairs{{"The dog barks.", "Der Hund bellt."}, {"It rains.", "Es regnet."}, {"Bye", "Tschüss"}});
  CHECK(memory::sentence_pairs("The dog barks. It rains.", "Der Hund bellt, und es regnet.").empty());
  CHECK(memory::sentence_pairs("Stop! The road ahead is closed for works.",
                               "Die Straße ist wegen Arbeiten gesperrt. Halt!")
            .empty());
  CHECK(memory::sentence_pairs("It could not\nbe read", "Es war nicht\nzu lesen").empty());
  CHECK(memory::sentence_pairs("Hello {name}! Sit down.", "Hallo du da! Setz dich, {name}.").empty());
}

TEST_CASE("memory: a newer pair replaces one whose source differs only in spacing") {
  TranslationMemory memory;
  memory.add("Wait 2 days for it", "alt 2");
  memory.add("Wait  2 days for it\n", "neu 2\n");
  REQUIRE(memory.find_near(markup::scan("Wait 2 days for them"), "de").size() == 1);
  CHECK(memory.find_near(markup::scan("Wait 2 days for them"), "de")[0].target == "neu 2\n");
  for (int days = 3; days < 30; ++days) memory.add(fmt::format("Wait {} days for it", days), "anders");
  CHECK(found_in(memory, "Wait 2 days for it") == "neu 2");
  CHECK(found_in(memory, " Wait 2 days for it") == " neu 2");
  memory.add("Wait 2 days for it", "neuer 2");
  CHECK(found_in(memory, "Wait  2 days for it\n") == "neuer 2\n");
}

TEST_CASE("memory: texts that differ only in layout each keep that of their translation") {
  TranslationMemory memory;
  memory.add("-h    show help", "-h    Hilfe zeigen");
  memory.add("-h  show help", "-h  Hilfe zeigen");
  CHECK(found_in(memory, "-h    show help") == "-h    Hilfe zeigen");
}

TEST_CASE("memory: the inline codes of TMX become those of the document") {
  const test::TempFolder folder;
  const std::string path = folder.write(
      "a.tmx", tmx(unit("", R"(<bpt i="1" x="1"/>Give<ept i="1"/> <ph x="2"/> to <ph x="3">{\field}</ph>)",
                        R"(<ph x="3">{\field}</ph> <bpt i="7" x="1"/>bekommt<ept i="7"/> <ph x="2"/><ph x="9"/>)")));
  TranslationMemory memory;
  memory.read({{{path, "en", "de"}}});
  markup::Segment source;
  source.add_code("[", markup::Role::open), source.text += "Give", source.add_code("]", markup::Role::close);
  source.text += " %s to ", source.add_code("<name>", markup::Role::single);
  markup::find_codes(source);
  const markup::Segment found = memory.find(source, "de").value();
  CHECK(found.text == "<name> [bekommt] %s");
  CHECK(markup::has_same_codes(source, found));
}

// Each part has its old spelling, its new one, and its translations.
TEST_CASE("memory: a translation with its parts in any order is found with just the new codes and numbers") {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    std::vector<std::array<std::string, 4>> parts{{"go", "go", "los", "los"}};
    for (size_t i = random.below(6); i > 0; --i) {
      const std::string was = std::to_string(i + 1), is = std::to_string(random.below(50) + 2);
      const std::array<std::array<std::string, 4>, 3> kinds{{
          {was, is, was, is},
          {"{a" + was + "}", "$B" + is, "{a" + was + "}", "$B" + is},
          {fmt::format("<t{0}>red</t{0}>", was), "<u>red</u>", fmt::format("<t{0}>rot</t{0}>", was), "<u>rot</u>"},
      }};
      parts.push_back(kinds[random.below(3)]);
    }
    std::array<std::string, 4> texts;
    for (const auto& part : parts) texts[0] += part[0] + " ; ", texts[1] += part[1] + " ; ";
    for (size_t i = parts.size(); i > 1; --i) std::swap(parts[i - 1], parts[random.below(i)]);
    for (const auto& part : parts) texts[2] += part[2] + " ; ", texts[3] += part[3] + " ; ";
    CHECK(recalled(texts[0], texts[2], texts[1]) == texts[3]);
  }
}

TEST_CASE("memory: whatever it holds, what it finds has each of a format's own codes once") {
  const std::vector<std::string_view> parts{"a ", "<b>", "</b>", "<i>", "</i>", "%s", "1 ", "<br>", "*", " ", "&amp;"};
  Random random(2);
  int found_count = 0;
  for (int round = 0; round < 3000; ++round) {
    const std::string text = "w " + test::random_text(random, parts, 4);
    TranslationMemory memory;
    memory.add(text, "v " + test::random_text(random, parts, 1) + text + test::random_text(random, parts, 1));
    markup::Segment source = markup::scan(text);
    for (markup::InlineCode& code : source.codes) {
      if (code.syntax == markup::SpanKind::tag) code.syntax = markup::SpanKind::native;
    }
    const std::optional<markup::Segment> found = memory.find(source, "de");
    found_count += found ? 1 : 0;
    for (const markup::InlineCode& code : source.codes) {
      if (found && code.syntax == markup::SpanKind::native)
        CHECK(std::ranges::count(found->codes, code.id, &markup::InlineCode::id) == 1);
    }
  }
  CHECK(found_count > 2000);
}

TEST_CASE("memory: near pairs come best first, with no tags and with the new source's values") {
  TranslationMemory memory;
  memory.add("could not <b>open</b> file %s: %m", "konnte Datei %s nicht <b>öffnen</b>: %m");
  memory.add("{0}: could not read file {1}", "{0}: konnte Datei {1} nicht lesen");
  memory.add("the weather is fine", "das Wetter ist schön");
  const std::vector<TranslationMemory::Example> near =
      memory.find_near(markup::scan("Could not open log file $A: $B"), "de");
  REQUIRE(near.size() == 2);
  CHECK((near[0].source == "could not open file $A: $B" && near[0].target == "konnte Datei $A nicht öffnen: $B"));
  CHECK(near[1].target == "Z9: konnte Datei $A nicht lesen");
  CHECK(memory.find_near(markup::scan("A dog runs over the grass."), "de").empty());
}

TEST_CASE("memory: among thousands of texts, one with a word changed finds its original") {
  Random random(3);
  std::vector<std::string> texts(5000);
  const auto word = [&] { return "w" + std::to_string(random.below(1 + random.below(3000))) + " "; };
  TranslationMemory memory;
  for (std::string& text : texts) {
    for (size_t count = 6 + random.below(10); count > 0; --count) text += word();
    memory.add(text, text);
  }
  for (int round = 0; round < 200; ++round) {
    const std::string& text = texts[random.below(texts.size())];
    CHECK(memory.find_near(markup::scan(word() + text.substr(text.find(' '))), "de").at(0).target == text);
  }
}

TEST_CASE("memory: a message's form for many does not serve as its form for few") {
  TranslationMemory memory;
  memory.add("Delete %d files", "Удалить %d файлов");
  for (const int count : {2, 5}) {
    markup::Segment source = markup::scan("Delete %d files");
    markup::show_count(source, count);
    CHECK(memory.find(source, "ru").has_value() == (count == 5));
    CHECK(memory.find_near(source, "ru").empty() == (count == 2));
  }
}
