// The paths of each protocol. To add one, write its file, and name it here and in site.cpp.
#pragma once

#include "server/parameters.h"
#include "server/service.h"

namespace nmt::server {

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
