#include "text/language.h"

#include "support/helpers.h"

using namespace nmt::text;

TEST_CASE("language: a code matches its varieties only") {
  CHECK(matches_language("EN_us", "en"));
  CHECK(matches_language("en-US", "en_us"));
  CHECK_FALSE(matches_language("eng", "en"));
  CHECK_FALSE(matches_language("en", "en-US"));
}

TEST_CASE("language: a code has two or three letters, and then subtags") {
  for (const char* code : {"de", "DE-at", "pt_BR", "deu_Latn", "sr@latin", "es-419"}) CHECK(is_language_code(code));
  for (const char* code : {"", "d", "German", "d3", "de,fr", "de-\"", "dé"}) CHECK_FALSE(is_language_code(code));
}

TEST_CASE("language: the codes of ISO 639, gettext and NLLB name the same languages") {
  for (const char* code : {"de", "de_DE", "deu_Latn", "DE-at", "ger", "de@euro"}) CHECK(is_same_language(code, "de"));
  CHECK(is_same_language("arb_Arab", "ar"));
  CHECK(is_same_language("zho_Hant", "zh_CN"));
  CHECK(is_same_language("iw", "he"));
  CHECK_FALSE(is_same_language("de", "da"));
  CHECK_FALSE(is_same_language("fi", "fil"));
  CHECK_FALSE(is_same_language("", ""));
}

TEST_CASE("language: the closest code has the right script, then the right region, or none") {
  const auto closest = [](const std::vector<std::string>& codes, const char* wanted) {
    const std::optional<size_t> found = closest_language(codes, wanted);
    return found ? codes[*found] : "none";
  };
  const std::vector<std::string> nllb{"arb_Latn", "arb_Arab", "nno_Latn", "nob_Latn",
                                      "por_Latn", "zho_Hans", "zho_Hant"};
  CHECK(closest(nllb, "ar") == "arb_Arab");
  CHECK(closest(nllb, "ARB-latn") == "arb_Latn");
  CHECK(closest(nllb, "no") == "nob_Latn");
  CHECK(closest(nllb, "pt-BR") == "por_Latn");
  CHECK(closest(nllb, "zh") == "zho_Hans");
  CHECK(closest(nllb, "zh-TW") == "zho_Hant");
  CHECK(!closest_language(nllb, "pt-Cyrl"));
  CHECK(closest(nllb, "de") == "none");
  CHECK(closest(nllb, "") == "none");
  CHECK(closest({"pt_PT", "pt_BR", "pt"}, "pt-br") == "pt_BR");
  CHECK(closest({"pt_PT", "pt_BR", "pt"}, "por") == "pt");
  CHECK(closest({"pt_PT", "pt_BR", "pt"}, "pt-AO") == "pt");
}

TEST_CASE("language: a tag is found only at the start, and whole") {
  CHECK(language_tag_at("<2pt-BR> Go.") == "<2pt-BR>");
  CHECK(language_tag_at(">>deu<<Go.") == ">>deu<<");
  for (const char* text : {"<2de", "<25> Go.", ">> Go <<", " <2de>", "<b>Go</b>"}) CHECK(language_tag_at(text).empty());
}
