#include "server/corrections.h"

#include "base/units.h"
#include "base/version.h"
#include "formats/xml/xml_tree.h"
#include "memory/sentence_pairs.h"
#include "server/http.h"

namespace nmt::server {
namespace {

constexpr size_t most_correction_bytes = 256 << 20;

using Pairs = std::vector<std::array<std::string_view, 2>>;

// A translator may turn sentences round. So the model must find each translation likelier for its own source than for
// the neighbours.
Pairs sentences_that_match(const Direction& direction, std::string_view source, std::string_view target) {
  Pairs pairs = memory::sentence_pairs(source, target), tried = pairs;
  if (pairs.empty()) return {};
  for (size_t i = 1; i < pairs.size(); ++i) {
    tried.push_back({pairs[i - 1][0], pairs[i][1]});
    tried.push_back({pairs[i][0], pairs[i - 1][1]});
  }
  const std::vector<translate::PairScore> scores =
      direction.engine.score(tried, direction.request(direction.languages.target));
  for (size_t i = 1, crossed = pairs.size(); i < pairs.size(); ++i, crossed += 2) {
    if (!(scores[i].score > scores[crossed].score && scores[i - 1].score > scores[crossed + 1].score)) return {};
  }
  return pairs;
}

}  // namespace

Corrections::Corrections(Store& store, Directions& directions) : store_(store), directions_(directions) {
  store.visit_corrections([&](const Correction& one) {
    bytes_ += one.source.size() + one.target.size();
    if (Direction* const direction = directions.find(one.source_language, one.target_language))
      direction->memory_to_teach(one.target_language).add(one.source, one.target);
  });
}

void Corrections::add(Direction& direction, std::string_view language, std::string_view source,
                      std::string_view target) {
  if (text::shows_nothing(source) || text::shows_nothing(target)) refuse(400, "the text or its correction is empty");
  if (std::max(source.size(), target.size()) > memory::most_memory_bytes)
    refuse(413, "the correction is over the limit of {} bytes; send it in parts",
           format_count(memory::most_memory_bytes));
  // The sentences of a paragraph will come again in other company.
  Pairs pairs = sentences_that_match(direction, source, target);
  pairs.push_back({source, target});
  const std::lock_guard lock(mutex_);
  if (bytes_ > most_correction_bytes) {
    refuse(413, "the corrections have reached their limit of {} MiB; export them as a memory, and begin a new state",
           most_correction_bytes >> 20);
  }
  memory::TranslationMemory& memory = direction.memory_to_teach(language);
  const std::string code = direction.variety_of(language).empty() ? direction.languages.target : std::string(language);
  for (const auto& [text, translation] : pairs) {
    store_.add_correction({direction.languages.source, code, text, translation});
    memory.add(text, translation);
    bytes_ += text.size() + translation.size();
  }
}

std::string Corrections::tmx(const Direction* direction, std::string_view language) {
  std::string tmx = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<tmx version=\"1.4\">\n<header creationtool=\"nmt-serve\" "
      "creationtoolversion=\"{}\" segtype=\"paragraph\" o-tmf=\"nmt-serve\" adminlang=\"en\" srclang=\"*all*\" "
      "datatype=\"plaintext\"/>\n<body>\n",
      version());
  store_.visit_corrections([&](const Correction& one) {
    if (direction != nullptr && directions_.find(one.source_language, one.target_language) != direction) return;
    const std::string variety = direction != nullptr ? direction->variety_of(one.target_language) : "";
    if (!variety.empty() && variety != direction->variety_of(language)) return;
    tmx += fmt::format(
        "<tu srclang=\"{0}\" changedate=\"{4}\"><tuv xml:lang=\"{0}\"><seg>{2}</seg></tuv>"
        "<tuv xml:lang=\"{1}\"><seg>{3}</seg></tuv></tu>\n",
        one.source_language, one.target_language, formats::escape_xml(one.source), formats::escape_xml(one.target),
        one.time);
  });
  return tmx + "</body>\n</tmx>\n";
}

}  // namespace nmt::server
