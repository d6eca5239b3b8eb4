#include "server/site.h"

#include "base/clock.h"
#include "base/strings.h"
#include "server/address.h"
#include "server/routes.h"
#include "text/line_reader.h"
#include "text/unicode.h"

namespace nmt::server {
namespace {

struct Protocol {
  std::string_view name;
  Routes (*routes)();
};

constexpr auto protocols = std::to_array<Protocol>({
    {"own", own::routes},
    {"libretranslate", libretranslate::routes},
    {"deepl", deepl::routes},
    {"deepl", deepl_glossaries::routes},
    {"opus-cat", opus_cat::routes},
});

struct Match {
  std::string_view protocol = "none";  // that has the path
  const Route* route = nullptr;        // that also has the method
  std::string id;
};

// Clients differ in their slashes.
std::string usual_path(std::string_view given) {
  std::string path;
  for (const char byte : text::to_lower(text::repair_utf8(given.substr(0, 256)))) {
    if (byte != '/' || !path.ends_with('/')) path += byte;
  }
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path;
}

Match match(const HttpRequest& request) {
  const std::string path = usual_path(request.path);
  Match found;
  for (const auto& [name, routes] : protocols) {
    for (const Route& route : routes()) {
      const size_t star = route.path.find('*');
      const std::string id = star < path.size() ? path.substr(star, path.find('/', star) - star) : "";
      if (path != (id.empty() ? std::string(route.path) : std::string(route.path).replace(star, 1, id))) continue;
      found = {name, lists(route.methods, request.method == "HEAD" ? "GET" : request.method) ? &route : nullptr, id};
      if (found.route != nullptr) return found;
    }
  }
  return found;
}

// A browser says where a request comes from. A page elsewhere may only link to ours.
// Referer tells nothing, as Weblate sends one too.
bool is_from_other_site(const HttpRequest& request) {
  const std::string_view site = request.header("sec-fetch-site"), origin = request.header("origin");
  if (site == "same-origin" || (request.path == "/" && request.method == "GET")) return false;
  const std::string host(request.header("host"));
  const bool is_ours = origin.empty() || origin == "http://" + host || origin == "https://" + host;
  return (!site.empty() && site != "none") || !is_ours;
}

// In a time that does not tell how much of a key is right.
bool is_among(std::string_view given, std::span<const std::string> keys) {
  bool is_found = false;
  for (const std::string& key : keys) {
    size_t difference = key.size() ^ given.size();
    for (size_t i = 0; i < std::min(key.size(), given.size()); ++i)
      difference |= static_cast<unsigned char>(key[i] ^ given[i]);
    is_found |= difference == 0;
  }
  return is_found;
}

// Each protocol has its own place for a key.
constexpr std::array key_names{"api_key", "auth_key", "tokenCode"};

// A proxy's password is not meant for this server.
std::string_view key_of_header(const HttpRequest& request) {
  const std::string_view header = request.header("authorization");
  return header.starts_with("Basic ") ? "" : header.substr(header.find(' ') + 1);
}

[[noreturn]] void refuse_key() { refuse(403, "the API key is missing or wrong; ask whoever runs this server for one"); }

// False if neither its headers nor its query name a key. A wrong one is refused.
bool has_key_in_head(const HttpRequest& request, std::span<const std::string> keys) {
  std::vector<std::string_view> given{key_of_header(request)};
  for (const auto& [name, value] : request.fields) {
    if (std::ranges::count(key_names, name) > 0) given.emplace_back(value);
  }
  std::erase(given, "");
  if (std::ranges::any_of(given, [&](std::string_view key) { return is_among(key, keys); })) return true;
  if (!given.empty()) refuse_key();
  return false;
}

void check_key(const HttpRequest& request, const Parameters& given, std::span<const std::string> keys) {
  const auto has_key = [&](const char* name) { return is_among(given.text(name, ""), keys); };
  if (!keys.empty() && !is_among(key_of_header(request), keys) && std::ranges::none_of(key_names, has_key))
    refuse_key();
}

}  // namespace

Admission Site::admit(const HttpRequest& request) const {
  // A page elsewhere can have its own name point here, and then counts as ours. It has no key, though.
  if (const std::string_view host = request.header("host");
      service_.keys.empty() && !host.empty() && !is_loopback_name(host))
    refuse(403, "a server without keys answers only to the names localhost and 127.0.0.1; start it with --keys FILE");
  if (is_from_other_site(request)) refuse(403, "pages of other sites may not call this server");
  const Match found = match(request);
  if (found.protocol == "none") refuse(404, "there is no such path; nmt-serve(1) lists them");
  if (found.route == nullptr) refuse(405, "this path takes another method; nmt-serve(1) lists them");
  const Route::Access access = found.route->access;
  const bool has_file = access == Route::upload && request.is_multipart;
  return {.most_bytes = has_file                ? most_upload_bytes
                        : access >= Route::work ? most_text_bytes
                                                : most_other_bytes,
          .is_quick = access == Route::open || access == Route::quick,
          .is_stranger = access >= Route::quick && !service_.keys.empty() && !has_key_in_head(request, service_.keys)};
}

HttpResponse Site::answer(HttpRequest& request) {
  const Match found = match(request);
  ++service_.metrics.at_work;
  const std::shared_ptr<void> done(nullptr, [&](void* /*none*/) { --service_.metrics.at_work; });
  const auto fail_inside = [&](std::string_view cause, std::string_view cause_to_log) {
    log_(fmt::format("a request to {} failed: {}", found.route->path, cause_to_log));
    return explain(request, {500, std::string(cause)});
  };
  try {
    const Parameters given(request);
    if (found.route->access >= Route::quick) check_key(request, given, service_.keys);
    return finish(request, found.route->answer({service_, request, given, found.id}));
  } catch (const Refusal& refusal) {
    return explain(request, refusal);
  } catch (const Error& error) {
    if (error.code == search::cancelled) return explain(request, {499, "the request was cancelled"});
    if (error.code == store_failed) return fail_inside("the server cannot write to its disk", error.what());
    return fail_inside(error.what(), error.code.name.empty() ? "its answer tells why" : error.code.name);
  } catch (const std::exception& error) {
    return fail_inside(error.what(), "its answer tells why");
  }
}

// LibreTranslate's clients read the one name, and DeepL's the other.
HttpResponse Site::explain(const HttpRequest& request, const Refusal& refusal) {
  HttpResponse response = json_response({{"error", refusal.what()}, {"message", refusal.what()}}, refusal.status);
  if (refusal.status == 429) response.headers.emplace_back("Retry-After", "1");
  return finish(request, std::move(response));
}

HttpResponse Site::finish(const HttpRequest& request, HttpResponse response) {
  service_.metrics.count_request(match(request).protocol, response.status, steady_seconds() - request.start);
  response.headers.insert(
      response.headers.end(),
      {{"Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"},
       {"Cross-Origin-Resource-Policy", "same-origin"},
       {"X-Content-Type-Options", "nosniff"},
       {"Cache-Control", "no-store"}});
  return response;
}

std::vector<std::string> read_keys(const std::string& path) {
  std::vector<std::string> keys;
  text::LineReader reader(path);
  for (std::string_view line; reader.next(line);) {
    if (line = text::trim(line); !line.empty() && !line.starts_with('#')) keys.emplace_back(line);
  }
  if (keys.empty()) fail("{} has no keys; give one on each line, such as that of openssl rand -hex 16", path);
  return keys;
}

}  // namespace nmt::server
