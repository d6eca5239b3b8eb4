#include "server/glossaries.h"

#include <fmt/chrono.h>

#include "base/clock.h"
#include "server/client_file.h"
#include "server/ids.h"
#include "server/parameters.h"
#include "text/language.h"
#include "text/unicode.h"

namespace nmt::server {
namespace {

constexpr size_t most_glossaries = 1000, most_name_bytes = 1024, most_bytes = 64 << 20;

std::string now() {
  const double seconds = unix_seconds();
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:06}Z", fmt::gmtime(static_cast<std::time_t>(seconds)),
                     static_cast<int64_t>(seconds * 1e6) % 1000000);
}

}  // namespace

Dictionary::Dictionary(const checkpoint::Languages& pair, std::string_view entries, std::string_view format) {
  for (const std::string& code : {pair.source, pair.target}) {
    if (!text::is_language_code(code)) refuse(400, "{} is no code of a language, such as de", text::quote(code));
  }
  if (format != "tsv" && format != "csv") refuse(400, "the format of the entries must be tsv or csv");
  languages = {text::canonical_language(pair.source), text::canonical_language(pair.target)};
  std::map<std::string, std::string> terms;
  const bool is_csv = format == "csv";
  const formats::RecordOptions options{.format = is_csv ? formats::Format::csv : formats::Format::tsv,
                                       .columns = {"1", "2"},
                                       .header = "no",
                                       .quotes = is_csv ? "yes" : "no"};
  read_as_file(entries, "the glossary", [&](const std::string& path) {
    memory::read_pairs({path}, options, {"term", memory::most_term_bytes, /*takes_all=*/true},
                       [&](std::string_view source, std::string_view target, const auto& /*record*/) {
                         terms[std::string(text::trim(source))] = text::trim(target);
                       });
  });
  Content made{.count = terms.size()};
  for (const auto& [source, target] : terms) {
    if ((source + target).find_first_of("\t\r\n") != std::string::npos)
      refuse(400, "the term {} has a tab or a line break", text::quote(source));
    made.tsv += fmt::format("{}{}\t{}", made.tsv.empty() ? "" : "\n", source, target);
    made.glossary.add(source, target);
  }
  content = std::make_shared<const Content>(std::move(made));
}

Dictionary Dictionary::merged(const Dictionary& further) const {
  return {languages, content->tsv + '\n' + further.content->tsv, "tsv"};
}

bool Dictionary::is_for(const checkpoint::Languages& pair) const {
  return text::is_same_language(languages.source, pair.source) && text::is_same_language(languages.target, pair.target);
}

const Dictionary& ClientGlossary::dictionary(const checkpoint::Languages& languages) const {
  const auto found = std::ranges::find_if(dictionaries, [&](const Dictionary& one) { return one.is_for(languages); });
  if (found == dictionaries.end())
    refuse(400, "the glossary has no terms from {} to {}", text::quote(languages.source),
           text::quote(languages.target));
  return *found;
}

size_t ClientGlossary::bytes() const {
  size_t sum = 0;
  for (const Dictionary& one : dictionaries) sum += one.content->tsv.size();
  return sum;
}

Glossaries::Glossaries(Store& store) : store_(store) {
  store.visit_glossaries([&](std::string_view content) {
    const Json stored = Json::parse(content);
    ClientGlossary& glossary = all_[stored.at("id")] = {stored.at("id"), stored.at("name"), stored.at("created")};
    for (const Json& one : stored.at("dictionaries"))
      glossary.dictionaries.push_back({{one.at("source"), one.at("target")}, one.at("tsv").get<std::string>(), "tsv"});
  });
}

std::vector<ClientGlossary> Glossaries::all() const {
  const std::lock_guard lock(mutex_);
  std::vector<ClientGlossary> list;
  list.reserve(all_.size());
  for (const auto& [id, glossary] : all_) list.push_back(glossary);
  std::ranges::sort(list, {}, &ClientGlossary::created);
  return list;
}

const ClientGlossary& Glossaries::at(const std::string& id) const {
  if (!all_.contains(id)) refuse(404, "there is no such glossary");
  return all_.at(id);
}

ClientGlossary Glossaries::get(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  return at(id);
}

ClientGlossary Glossaries::change(const std::string& id, const std::function<void(ClientGlossary&)>& edit) {
  const std::lock_guard lock(mutex_);
  ClientGlossary glossary = id.empty() ? ClientGlossary{.id = random_id(), .created = now()} : at(id);
  edit(glossary);
  if (glossary.name.empty() || glossary.name.size() > most_name_bytes)
    refuse(400, "a glossary needs a 'name' of up to {} bytes", most_name_bytes);
  if (glossary.dictionaries.empty()) refuse(400, "a glossary needs a dictionary");
  size_t bytes = glossary.bytes();
  for (const auto& [other_id, other] : all_) bytes += other_id != id ? other.bytes() : 0;
  if ((id.empty() && all_.size() >= most_glossaries) || bytes > most_bytes)
    refuse(413, "the glossaries are at their limit of {}, or of {} MiB; delete some", most_glossaries,
           most_bytes >> 20);
  Json stored{{"id", glossary.id}, {"name", glossary.name}, {"created", glossary.created}};
  Json& dictionaries = stored["dictionaries"] = Json::array();
  for (const Dictionary& one : glossary.dictionaries)
    dictionaries.push_back(
        {{"source", one.languages.source}, {"target", one.languages.target}, {"tsv", one.content->tsv}});
  store_.put_glossary(glossary.id, stored.dump());
  return all_[glossary.id] = glossary;
}

void Glossaries::remove(const std::string& id) {
  const std::lock_guard lock(mutex_);
  store_.remove_glossary(at(id).id);
  all_.erase(id);
}

}  // namespace nmt::server
