// A request and its response, whatever carries them.
#pragma once

#include <map>
#include <stop_token>
#include <vector>

#include "base/error.h"

namespace nmt::server {

using NamedTexts = std::vector<std::pair<std::string, std::string>>;

// Any of its texts may be any bytes.
struct HttpRequest {
  std::string method, path;
  std::map<std::string, std::string, std::less<>> headers;  // by their names in lower case
  NamedTexts fields;                                        // of the query, and then of a form
  std::string file_name;                                    // of the form's field "file"
  std::string body;                                         // unless it is a form
  bool is_multipart = false;
  double start = 0;      // by steady_seconds()
  std::stop_token stop;  // once the client has gone

  // Empty if there is none.
  std::string_view header(std::string_view name) const {
    const auto found = headers.find(name);
    return found != headers.end() ? std::string_view(found->second) : "";
  }
};

struct HttpResponse {
  std::string body;
  std::string type = "application/json";
  int status = 200;
  NamedTexts headers;
};

// A request that gets no answer but this status and message.
struct Refusal : Error {
  Refusal(int http_status, const std::string& message) : Error(message), status(http_status) {}

  int status;
};

template <class... Args>
[[noreturn]] void refuse(int status, fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(status, fmt::format(format, std::forward<Args>(args)...));
}

// What the head of a request entitles it to.
struct Admission {
  size_t most_bytes = 0;     // of its body
  bool is_quick = false;     // whether answering it takes no time
  bool is_stranger = false;  // whether it needs a key, which only its body can still show
};

// What a server serves. Any thread may call it.
class Responder {
 public:
  virtual ~Responder() = default;
  // Once the head of a request has come. It may throw a Refusal.
  virtual Admission admit(const HttpRequest& request) const = 0;
  // Neither of these throws.
  virtual HttpResponse answer(HttpRequest& request) = 0;
  virtual HttpResponse explain(const HttpRequest& request, const Refusal& refusal) = 0;
};

}  // namespace nmt::server
