// Starts a thread, or says why the system will not.
#pragma once

#include <system_error>
#include <thread>
#include <utility>

#include "base/error.h"

namespace nmt::inline base {

constexpr Code too_many_threads{"too-many-threads"};

[[noreturn]] inline void fail_to_start_thread() { fail(too_many_threads, "cannot start a thread"); }

template <class Body>
std::thread start_thread(Body body) {
  try {
    return std::thread(std::move(body));
  } catch (const std::system_error&) {
    fail_to_start_thread();
  }
}

}  // namespace nmt::inline base
