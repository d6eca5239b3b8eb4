// HTTP, by libmicrohttpd. One thread reads and writes all connections, and workers answer whole requests. So a slow
// client holds no thread.
#pragma once

#include <atomic>

#include "base/file.h"
#include "server/http.h"

namespace nmt::server {

// Takes a socket that listens. Once `stops` is 1, it finishes the requests in hand and returns. At 2 it cancels them.
void serve_http(File socket, Responder& responder, const std::atomic<int>& stops);

}  // namespace nmt::server
