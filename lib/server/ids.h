// Names that nobody can guess.
#pragma once

#include <fmt/format.h>

#include <random>

namespace nmt::server {

// In the form of a UUID.
inline std::string random_id() {
  std::random_device random;
  const uint32_t first = random(), second = random();
  return fmt::format("{:08x}-{:04x}-{:04x}-{:04x}-{:04x}{:08x}", random(), first >> 16, first & 0xFFFF, second >> 16,
                     second & 0xFFFF, random());
}

}  // namespace nmt::server
