// What belongs to no other server's protocol: the page, health, metrics, and the export of corrections.
#include "server/page.h"
#include "server/routes.h"

namespace nmt::server::own {
namespace {

HttpResponse export_corrections(const Call& call) {
  const bool is_for_one = call.given.has("source") || call.given.has("target");
  const Direction* const direction =
      is_for_one ? &call.service.directions.choose(call.given.text("source"), call.given.text("target")) : nullptr;
  return {.body = call.service.kept().corrections.tmx(direction, call.given.text("target", "")),
          .type = "application/x-tmx+xml",
          .headers = {{"Content-Disposition", "attachment; filename=corrections.tmx"}}};
}

constexpr auto table = std::to_array<Route>({
    {" GET ", "/",
     [](const Call&) {
       return HttpResponse{page_html, "text/html; charset=utf-8"};
     },
     Route::open},
    {" GET ", "/page.css",
     [](const Call&) {
       return HttpResponse{page_style, "text/css"};
     },
     Route::open},
    {" GET ", "/page.js",
     [](const Call&) {
       return HttpResponse{page_script, "text/javascript"};
     },
     Route::open},
    {" GET ", "/health",
     [](const Call&) {
       return json_response({{"status", "ok"}});
     },
     Route::open},
    {" GET ", "/metrics",
     [](const Call& call) {
       return HttpResponse{call.service.metrics.text(), "text/plain; version=0.0.4"};
     },
     Route::quick},
    {" GET ", "/corrections.tmx", export_corrections},
});

}  // namespace

Routes routes() { return table; }

}  // namespace nmt::server::own
