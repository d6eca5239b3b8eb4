// LibreTranslate's protocol. With `details`, an answer also has the origin and the issues of each text.
#include <cmath>

#include "base/names.h"
#include "base/strings.h"
#include "server/routes.h"
#include "text/language.h"

namespace nmt::server::libretranslate {
namespace {

constexpr int most_alternatives = 10;

Order order_of(const Call& call) {
  const std::string format = call.given.text("format", "text");
  if (format != "text" && format != "html") refuse(400, "'format' must be text or html");
  const int alternatives = to_number<int>(call.given.text("alternatives", "0")).value_or(-1);
  if (alternatives < 0 || alternatives > most_alternatives)
    refuse(400, "'alternatives' must be a number from 0 to {}", most_alternatives);
  return {.source = call.given.text("source", "auto"),
          .target = call.given.text("target"),
          .syntax = format == "html" ? Order::Syntax::html : Order::Syntax::lines,
          .alternatives = alternatives,
          .stop = call.http.stop};
}

Json json_of(const Detection& found) { return {{"confidence", found.confidence}, {"language", found.language}}; }

Json details_of(const Answer& answer) {
  Json issues = Json::array();
  for (const auto& [kind, message] : answer.issues) issues.push_back({{"kind", name_of(kind)}, {"message", message}});
  return {{"origin", answer.is_from_memory ? "memory" : "model"}, {"issues", std::move(issues)}};
}

HttpResponse translate_texts(const Call& call) {
  const Order order = order_of(call);
  const std::vector<Answer> answers = call.service.translator.translate_texts(call.given.texts("q"), order);
  Json body;
  const auto add = [&](const char* name, const std::function<Json(const Answer&)>& part) {
    Json all = Json::array();
    for (const Answer& answer : answers) all.push_back(part(answer));
    body[name] = std::move(call.given.is_list("q") ? all : all[0]);
  };
  add("translatedText", &Answer::text);
  if (is_automatic(order.source)) add("detectedLanguage", [](const Answer& answer) { return json_of(answer.source); });
  if (order.alternatives > 0) add("alternatives", &Answer::alternatives);
  if (call.given.text("details", "false") != "false") add("details", details_of);
  return json_response(body);
}

HttpResponse translate_file(const Call& call) {
  Documents& documents = call.service.documents;
  const std::string id = documents.start(call.http.file_name, call.given.file(), order_of(call));
  try {
    const Documents::Job job = documents.find(id);
    if (!job.wait(HUGE_VAL, call.http.stop)) fail(search::cancelled, "the client has gone");
    const std::string url =
        fmt::format("{}://{}/download_file/{}", call.http.header("x-forwarded-proto") == "https" ? "https" : "http",
                    call.http.header("host"), id);
    return json_response({{"translatedFileUrl", url}, {"details", details_of(job.outcome.get())}});
  } catch (...) {
    documents.remove(id);
    throw;
  }
}

HttpResponse download_file(const Call& call) {
  const Documents::Job job = call.service.documents.find(call.id);
  if (!job.is_done()) refuse(404, "the file is not ready");
  call.service.documents.mark_fetched(call.id);
  return job.download();
}

HttpResponse detect(const Call& call) {
  std::string all;
  for (const std::string& text : call.given.texts("q")) all += text + '\n';
  return json_response(Json::array({json_of(call.service.directions.detect(all))}));
}

HttpResponse suggest(const Call& call) {
  Directions& directions = call.service.directions;
  const std::string text = call.given.text("q"), target = call.given.text("target");
  std::string source = call.given.text("source", "auto");
  if (is_automatic(source)) source = directions.detect(text, target).language;
  call.service.kept().corrections.add(directions.choose(source, target), target, text, call.given.text("s"));
  ++call.service.metrics.corrections;
  return json_response({{"success", true}});
}

HttpResponse languages(const Call& call) {
  Json all = Json::array();
  for (const auto& [code, targets, is_target] : call.service.directions.languages())
    all.push_back({{"code", code}, {"name", text::language_name(code)}, {"targets", targets}});
  return json_response(all);
}

HttpResponse settings(const Call& call) {
  const auto described = [](const std::string& code) {
    return Json{{"code", code}, {"name", text::language_name(code)}};
  };
  const auto& [source, target] = call.service.directions.pairs().front();
  const bool has_keys = !call.service.keys.empty();
  return json_response({{"apiKeys", has_keys},
                        {"keyRequired", has_keys},
                        {"charLimit", most_text_bytes / 4},
                        {"frontendTimeout", 500},
                        {"suggestions", call.service.state != nullptr},
                        {"filesTranslation", true},
                        {"supportedFilesFormat",
                         {".txt", ".html", ".md", ".docx", ".pptx", ".srt", ".vtt", ".po", ".pot", ".xlf", ".xliff",
                          ".json", ".arb", ".xml"}},
                        {"language", {{"source", described(source)}, {"target", described(target)}}}});
}

constexpr auto table = std::to_array<Route>({
    {" POST ", "/translate", translate_texts},
    {" POST ", "/translate_file", translate_file, Route::upload},
    {" GET ", "/download_file/*", download_file, Route::secret},
    {" POST ", "/detect", detect},
    {" POST ", "/suggest", suggest},
    {" GET POST ", "/languages", languages, Route::open},
    {" GET ", "/frontend/settings", settings, Route::open},
});

}  // namespace

Routes routes() { return table; }

}  // namespace nmt::server::libretranslate
