#include "formats/document/output_name.h"

#include <doctest/doctest.h>

namespace {

std::string language_named(const std::string& output, const std::string& input = "source") {
  const bool is_catalogue = !output.ends_with(".md");
  return nmt::formats::other_language_in_name(output, input, is_catalogue, "en", "de");
}

}  // namespace

TEST_CASE("output name: the usual places of a language's code are known") {
  for (const std::string name : {"fr.json", "res/values-fr/strings.xml", "values-fr-rCA/strings.xml", "loc/fr/x.json",
                                 "values-b+fr+CA/strings.xml", "intl_fr.arb", "fr_CA.po", "README.fr.md", "guide-fr.md",
                                 "fr.lproj/a.xliff", "fr-CA/a.md", "de/fr.json"})
    CHECK_MESSAGE(language_named(name) == "fr", name);
  for (const std::string name : {"it.po", "README.it.md", "app_it.arb", "it/app.json", "values-it/strings.xml"})
    CHECK_MESSAGE(language_named(name) == "it", name);
  CHECK(language_named("pt-br.json") == "pt");
  CHECK(language_named("en.json", "de.json") == "en");
  CHECK(language_named("loc/en/x.json", "loc/de/x.json") == "en");
}

TEST_CASE("output name: words, pairs, far folders and the model's own language raise no alarm") {
  for (const std::string name : {"de.json",
                                 "de_AT.po",
                                 "values-de-rCH/strings.xml",
                                 "values-night/strings.xml",
                                 "values-v21/a.xml",
                                 "do-it.md",
                                 "it.md",
                                 "yes_no.json",
                                 "path/to/a.json",
                                 "what-is.md",
                                 "how.to.md",
                                 "en-de.json",
                                 "en-de/a.json",
                                 "a.de-en.md",
                                 "fr/docs/a.md",
                                 "en/a.de.md",
                                 "user_id.json",
                                 "it/a.md",
                                 "en-route.md",
                                 "",
                                 "-"})
    CHECK_MESSAGE(language_named(name).empty(), name);
  CHECK(language_named("out/en.json", "in/en.json").empty());
}
