#include "text/damage.h"

#include "support/helpers.h"
#include "text/charset.h"

using namespace nmt::text;

TEST_CASE("damage: text that iconv misreads as Windows-1252 is garbled, wherever it stands") {
  for (const char* word :
       {"Grün", "École", "it’s", "voilà", "20 €", "książka", "Привет", "γεια", "你好", "سلام", "£5"}) {
    const std::string garbled = Charset("WINDOWS-1252").to_utf8(word);
    for (size_t offset = 0; offset < 40; ++offset) {
      REQUIRE(find_damage(std::string(offset, ' ') + garbled) == Damage::garbled);
      REQUIRE(find_damage(std::string(offset, ' ') + word) == Damage::none);
    }
  }
}

TEST_CASE("damage: each kind is told from honest text that resembles it") {
  for (const char* text : {"??????", "?? ????, ???.", "Gr\uFFFDn", "\uFFFD"}) CHECK(find_damage(text) == Damage::lost);
  for (const char* text : {"#N/A", "#NAME?", "#DIV/0!", "#ЗНАЧ!"}) CHECK(find_damage(text) == Damage::formula);
  for (const char* text : {"It&apos;s", "&#91;", "caf&eacute;"}) CHECK(find_damage(text) == Damage::escaped);
  for (const char* text : {"„groß“", "«AMANHÃ»", "café…”", "NÃO", "Âge", "No???", "Quoi ???", "?", "#MeToo!", "#1",
                           "R&D;", "a & b; c", "« été\u00A0»", "Úžasné", "”PÅ”"}) {
    CHECK_MESSAGE(find_damage(text) == Damage::none, std::string(text));
  }
  CHECK_FALSE(is_damaged("It&apos;s"));
}

TEST_CASE("damage: references are resolved once, as HTML resolves them") {
  CHECK(unescape("It&apos;s &quot;a&quot; &#124; &#x1F600; &amp;lt;") == "It's \"a\" | 😀 &lt;");
  CHECK(unescape("&nbsp;&Auml;&times;&szlig;&yuml;&euro;&rsquo;&thinsp;&#146;") == "\u00A0Ä×ßÿ€’\u2009’");
  for (const char* text : {"&", "&;", "&#;", "&#0;", "&#xD800;", "&#x110000;", "&what;", "&lt gt;", "AT&T"})
    CHECK(unescape(text) == text);
}
