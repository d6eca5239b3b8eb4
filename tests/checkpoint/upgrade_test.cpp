#include "checkpoint/upgrade.h"

#include "support/helpers.h"

using namespace nmt;
using namespace nmt::checkpoint;

namespace {

// Of a run in fp16, with what the first release stored.
Fields upgraded(Fields metadata) {
  metadata.insert({{"nmt.settings.arch", "auto"},
                   {"nmt.settings.batch-tokens", "2048"},
                   {"nmt.state.updates", "40"},
                   {"nmt.state.loss_scaled", "1"},
                   {"nmt.state.loss_scale", "16384"}});
  upgrade_metadata(metadata);
  return metadata;
}

}  // namespace

TEST_CASE("upgrade: a loss scale on the mean becomes the one that scales each token as much") {
  CHECK(number_field(upgraded({}), "nmt.state.loss_scale") == 8);
  CHECK(number_field(upgraded({{"nmt.state.scales_sum", "0"}}), "nmt.state.loss_scale") == 8);
  CHECK(number_field(upgraded({{"nmt.state.scales_sum", "1"}}), "nmt.state.loss_scale") == 16384);
}

TEST_CASE("upgrade: a run that began without a sampled softmax goes on without, and one with it keeps its share") {
  CHECK(upgraded({}).at("nmt.settings.softmax-share") == "1");
  CHECK(upgraded({{"nmt.settings.softmax-share", "0.1"}}).at("nmt.settings.softmax-share") == "0.1");
}

TEST_CASE("upgrade: a BLEU that names no tokens has those of 13a, in the score and in the run's ranking") {
  const Fields first = upgraded({{"nmt.settings.valid-metric", "bleu"}});
  CHECK((first.at("nmt.valid.basis") == "tok:13a" && first.at("nmt.state.valid_basis") == "tok:13a"));
  CHECK(upgraded({{"nmt.settings.valid-metric", "bleu"}, {"nmt.valid.basis", "tok:zh"}}).at("nmt.valid.basis") ==
        "tok:zh");
  CHECK(upgraded({{"nmt.settings.valid-metric", "loss"}}).at("nmt.valid.basis").empty());
}

TEST_CASE("every family's name of a language has an ordinary code") {
  const Fields codes{{"DE", "de"},    {"deu_Latn", "de"}, {">>deu<<", "de"},       {"__de__", "de"},
                     {"<2de>", "de"}, {"pt_br", "pt-BR"}, {"zho_Hant", "zh-Hant"}, {"sr-Latn", "sr-Latn"},
                     {"mul", ""},     {"ROMANCE", ""},    {"fr+es", ""},           {"", ""}};
  for (const auto& [name, code] : codes) CHECK(ordinary_code(name) == code);
  CHECK((is_one_language("mg") && is_one_language("pt-BR") && !is_one_language("gem")));
  CHECK(languages_named_by({.prefix = "translate English to Romanian:"}) == Languages{"en", "ro"});
  CHECK(languages_named_by({.prefix = "summarize:"}) == Languages{});
}
