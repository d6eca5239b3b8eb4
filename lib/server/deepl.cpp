// DeepL's protocol for texts, documents and languages. What no model of ours can heed, such as formality, is ignored.
#include "server/routes.h"
#include "text/language.h"
#include "text/unicode.h"

namespace nmt::server::deepl {
namespace {

// Its own client sleeps for 5 seconds after an answer that a document is not done, and waits 10 for an answer.
constexpr double seconds_of_a_poll = 4;

Order order_of(const Call& call) {
  const Parameters& given = call.given;
  Order order{.source = text::to_lower(given.text("source_lang", "auto")),
              .target = text::to_lower(given.text("target_lang")),
              .stop = call.http.stop};
  const std::string tags = given.text("tag_handling", ""), splitting = given.text("split_sentences", "1");
  if (!tags.empty() && tags != "xml" && tags != "html") refuse(400, "'tag_handling' must be xml or html");
  order.splits = splitting != "0" && splitting != "false";
  if (!order.splits || splitting == "nonewlines") order.syntax = Order::Syntax::whole;
  if (!tags.empty()) order.syntax = tags == "xml" ? Order::Syntax::xml : Order::Syntax::html;
  for (const std::string& list : given.has("ignore_tags") ? given.texts("ignore_tags") : std::vector<std::string>()) {
    for (size_t at = 0, end = 0; at < list.size(); at = end + 1) {
      end = std::min(list.find(',', at), list.size());
      order.ignored_tags.insert(text::to_lower(text::trim(text::Range{at, end}.in(list))));
    }
  }
  if (given.has("glossary_ids")) refuse(400, "a request takes one glossary; give it as 'glossary_id'");
  if (const std::string id = given.text("glossary_id", ""); !id.empty())
    order.glossary = call.service.kept().glossaries.get(id);
  return order;
}

HttpResponse translate_texts(const Call& call) {
  const std::vector<std::string> texts = call.given.texts("text");
  Json all = Json::array();
  for (const Answer& answer : call.service.translator.translate_texts(texts, order_of(call))) {
    all.push_back({{"detected_source_language", text::to_upper(text::main_language(answer.source.language))},
                   {"text", answer.text},
                   {"billed_characters", text::count_characters(texts[all.size()])}});
  }
  return json_response({{"translations", std::move(all)}});
}

HttpResponse upload_document(const Call& call) {
  const std::string name = call.given.text("filename", call.http.file_name);
  const std::string ending = call.given.text("output_format", "");
  if (!ending.empty() && formats::format_by_ending("a." + ending) != formats::format_by_ending(name))
    refuse(400, "a translation has the format of its source; give the output the same ending");
  const std::string id = call.service.documents.start(name, call.given.file(), order_of(call));
  return json_response({{"document_id", id}, {"document_key", call.service.documents.find(id).key}});
}

Documents::Job job_of(const Call& call) {
  Documents::Job job = call.service.documents.find(call.id);
  if (call.given.text("document_key") != job.key) refuse(403, "that is not the document's key");
  return job;
}

HttpResponse document_status(const Call& call) {
  const Documents::Job job = job_of(call);
  Json status{{"document_id", call.id}, {"status", "translating"}};
  try {
    if (job.wait(seconds_of_a_poll, call.http.stop)) job.outcome.get(), status["status"] = "done";
  } catch (const Error& error) {
    status["status"] = "error", status["error_message"] = error.what();
    call.service.documents.mark_fetched(call.id);
  }
  return json_response(status);
}

HttpResponse download_document(const Call& call) {
  const Documents::Job job = job_of(call);
  if (!job.is_done()) refuse(503, "the document is not ready");
  call.service.documents.mark_fetched(call.id);
  return job.download();
}

HttpResponse languages(const Call& call) {
  const bool wants_targets = call.given.text("type", "source") == "target";
  Json all = Json::array();
  for (const auto& [code, targets, is_target] : call.service.directions.languages()) {
    if (wants_targets ? !is_target : targets.empty()) continue;
    all.push_back({{"language", text::to_upper(code)}, {"name", text::language_name(code)}});
    if (wants_targets) all.back()["supports_formality"] = false;
  }
  return json_response(all);
}

HttpResponse languages_of_resource(const Call& call) {
  const std::string resource = call.given.text("resource", "translate_text");
  Json all = Json::array();
  if (!resource.starts_with("translate_") && (resource != "glossary" || call.service.state == nullptr))
    return json_response(all);
  for (const auto& [code, targets, is_target] : call.service.directions.languages()) {
    all.push_back({{"lang", code},
                   {"name", text::language_name(code)},
                   {"usable_as_source", !targets.empty()},
                   {"usable_as_target", is_target},
                   {"features", Json::object()}});
  }
  return json_response(all);
}

// Clients take a limit to be there, and DeepL gives this one for none.
HttpResponse usage(const Call& call) {
  return json_response(
      {{"character_count", call.service.metrics.characters.load()}, {"character_limit", 1'000'000'000'000}});
}

constexpr auto table = std::to_array<Route>({
    {" GET POST ", "/v2/translate", translate_texts},
    {" POST ", "/v2/document", upload_document, Route::upload},
    {" GET POST ", "/v2/document/*", document_status},
    {" GET POST ", "/v2/document/*/result", download_document},
    {" GET POST ", "/v2/languages", languages, Route::quick},
    {" GET ", "/v3/languages", languages_of_resource, Route::quick},
    {" GET POST ", "/v2/usage", usage, Route::quick},
});

}  // namespace

Routes routes() { return table; }

}  // namespace nmt::server::deepl
