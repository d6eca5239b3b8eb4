// DeepL's protocol for glossaries. In version 2 a glossary has one dictionary, and in version 3 several.
#include "server/routes.h"
#include "text/language.h"

namespace nmt::server::deepl_glossaries {
namespace {

Glossaries& glossaries(const Call& call) { return call.service.kept().glossaries; }
HttpResponse no_content() { return {.status = 204}; }

checkpoint::Languages languages_in(const Parameters& given) {
  return {given.text("source_lang"), given.text("target_lang")};
}

Dictionary dictionary_in(const Parameters& given) {
  return {languages_in(given), given.text("entries"), given.text("entries_format", "tsv")};
}

void put(ClientGlossary& glossary, const Dictionary& dictionary, bool merges) {
  const auto is_same = [&](const Dictionary& one) { return one.is_for(dictionary.languages); };
  if (const auto old = std::ranges::find_if(glossary.dictionaries, is_same); old != glossary.dictionaries.end()) {
    *old = merges ? old->merged(dictionary) : dictionary;
  } else {
    glossary.dictionaries.push_back(dictionary);
  }
}

Json json_of(const Dictionary& one) {
  return {{"source_lang", one.languages.source},
          {"target_lang", one.languages.target},
          {"entry_count", one.content->count}};
}

template <int Version>
Json json_of(const ClientGlossary& glossary) {
  Json described{{"glossary_id", glossary.id}, {"name", glossary.name}, {"creation_time", glossary.created}};
  if (Version == 2) {
    described["ready"] = true;
    described.update(json_of(glossary.dictionaries.front()));
  } else {
    for (const Dictionary& one : glossary.dictionaries) described["dictionaries"].push_back(json_of(one));
  }
  return described;
}

// Creates one, if the path has no id.
template <int Version>
HttpResponse change(const Call& call) {
  std::vector<Dictionary> added;
  if (Version == 2) added.push_back(dictionary_in(call.given));
  for (const Parameters& one : call.given.objects("dictionaries")) added.push_back(dictionary_in(one));
  const ClientGlossary changed = glossaries(call).change(call.id, [&](ClientGlossary& glossary) {
    glossary.name = call.given.text("name", glossary.name);
    for (const Dictionary& one : added) put(glossary, one, true);
  });
  return json_response(json_of<Version>(changed), call.id.empty() ? 201 : 200);
}

template <int Version>
HttpResponse list(const Call& call) {
  Json all = Json::array();
  if (call.service.state != nullptr) {
    for (const ClientGlossary& glossary : glossaries(call).all()) all.push_back(json_of<Version>(glossary));
  }
  return json_response({{"glossaries", std::move(all)}});
}

template <int Version>
HttpResponse describe(const Call& call) {
  return json_response(json_of<Version>(glossaries(call).get(call.id)));
}

HttpResponse remove(const Call& call) {
  glossaries(call).remove(call.id);
  return no_content();
}

HttpResponse entries(const Call& call) {
  return {glossaries(call).get(call.id).dictionaries.front().content->tsv, "text/tab-separated-values; charset=utf-8"};
}

HttpResponse entries_of_languages(const Call& call) {
  const Dictionary dictionary = glossaries(call).get(call.id).dictionary(languages_in(call.given));
  Json described = json_of(dictionary);
  described["entries"] = dictionary.content->tsv, described["entries_format"] = "tsv";
  return json_response({{"dictionaries", Json::array({std::move(described)})}});
}

HttpResponse replace_dictionary(const Call& call) {
  const Dictionary dictionary = dictionary_in(call.given);
  glossaries(call).change(call.id, [&](ClientGlossary& glossary) { put(glossary, dictionary, false); });
  return json_response(json_of(dictionary));
}

HttpResponse remove_dictionary(const Call& call) {
  glossaries(call).change(call.id, [&](ClientGlossary& glossary) {
    std::vector<Dictionary>& all = glossary.dictionaries;
    all.erase(all.begin() + (&glossary.dictionary(languages_in(call.given)) - all.data()));
  });
  return no_content();
}

HttpResponse language_pairs(const Call& call) {
  Json all = Json::array();
  for (const auto& [source, target] : call.service.directions.pairs()) {
    if (call.service.state == nullptr) break;
    all.push_back(
        {{"source_lang", text::canonical_language(source)}, {"target_lang", text::canonical_language(target)}});
  }
  return json_response({{"supported_languages", std::move(all)}});
}

constexpr auto table = std::to_array<Route>({
    {" GET ", "/v2/glossary-language-pairs", language_pairs, Route::quick},
    {" POST ", "/v2/glossaries", change<2>},
    {" GET ", "/v2/glossaries", list<2>},
    {" GET ", "/v2/glossaries/*", describe<2>},
    {" DELETE ", "/v2/glossaries/*", remove},
    {" GET ", "/v2/glossaries/*/entries", entries},
    {" POST ", "/v3/glossaries", change<3>},
    {" GET ", "/v3/glossaries", list<3>},
    {" GET ", "/v3/glossaries/*", describe<3>},
    {" PATCH ", "/v3/glossaries/*", change<3>},
    {" DELETE ", "/v3/glossaries/*", remove},
    {" GET ", "/v3/glossaries/*/entries", entries_of_languages},
    {" PUT ", "/v3/glossaries/*/dictionaries", replace_dictionary},
    {" DELETE ", "/v3/glossaries/*/dictionaries", remove_dictionary},
});

}  // namespace

Routes routes() { return table; }

}  // namespace nmt::server::deepl_glossaries
