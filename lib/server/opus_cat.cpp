// OPUS-CAT's protocol, for its plug-ins in Trados, memoQ and OmegaT. A direction has one model, so there are no tags.
#include "server/routes.h"

namespace nmt::server::opus_cat {
namespace {

std::string translation(const Call& call) {
  const std::string text = call.given.text("input", "");
  const Order order{
      .source = call.given.text("srcLangCode"), .target = call.given.text("trgLangCode"), .stop = call.http.stop};
  return call.service.translator.translate_texts({&text, 1}, order)[0].text;
}

// Plug-ins differ in the letter case that they read.
HttpResponse translate_json(const Call& call) {
  const std::string text = translation(call);
  return json_response({{"translation", text}, {"Translation", text}});
}

HttpResponse language_pairs(const Call& call) {
  Json all = Json::array();
  for (const auto& [source, target] : call.service.directions.pairs())
    all.push_back(fmt::format("{}-{}", source, target));
  return json_response(all);
}

HttpResponse model_status(const Call& call) {
  const std::string source = call.given.text("sourceCode"), target = call.given.text("targetCode");
  const bool is_there = call.service.directions.find(source, target) != nullptr;
  return json_response(fmt::format("{} model is available for {}-{}.", is_there ? "A" : "No", source, target));
}

constexpr auto table = std::to_array<Route>({
    {" GET ", "/mtrestservice/translatejson", translate_json},
    {" POST ", "/mtrestservice/translatepost", translate_json},
    {" GET ", "/mtrestservice/translate", [](const Call& call) { return json_response(translation(call)); }},
    {" GET ", "/mtrestservice/listsupportedlanguagepairs", language_pairs, Route::quick},
    {" GET ", "/mtrestservice/getlanguagepairmodeltags", [](const Call&) { return HttpResponse{"[]"}; }, Route::quick},
    {" GET ", "/mtrestservice/checkmodelstatus", model_status, Route::quick},
});

}  // namespace

Routes routes() { return table; }

}  // namespace nmt::server::opus_cat
