// The paths of each protocol. To add one, write its file, and name it here and in site.cpp.
#pragma once

#include "server/parameters.h"
#include "server/service.h"

namespace nmt::server {

// Of a body: with texts, with a file in a multipart form, and for a route that needs neither.
constexpr size_t most_text_bytes = 4 << 20, most_upload_bytes = 32 << 20, most_other_bytes = 16 << 10;

struct Call {
  Service& service;
  const HttpRequest& http;
  const Parameters& given;
  std::string id;  // what stands in the path for the route's *
};

struct Route {
  enum Access : uint8_t {
    open,    // needs no key, and takes no time
    secret,  // its id is its key
    quick,   // takes no time
    work,
    upload,  // work on a file
  };

  std::string_view methods;  // each with a space on both sides
  std::string_view path;     // in lower case, but any case matches
  HttpResponse (*answer)(const Call&);
  Access access = work;
};

using Routes = std::span<const Route>;

// clang-format off
namespace own { Routes routes(); }
namespace libretranslate { Routes routes(); }
namespace deepl { Routes routes(); }
namespace deepl_glossaries { Routes routes(); }
namespace opus_cat { Routes routes(); }
// clang-format on

}  // namespace nmt::server
