// Checksums of bytes (XXH3, 64 bits), and mixing of integers.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace nmt::inline base {

uint64_t hash_bytes(std::string_view bytes);

// hash_bytes() of data that arrives in pieces.
class StreamHash {
 public:
  StreamHash();
  void add(std::string_view bytes);
  uint64_t value() const;

 private:
  std::unique_ptr<void, void (*)(void*)> state_;
};

// Sixteen hexadecimal digits, as hashes are written in JSON.
std::string format_hash(uint64_t hash);

// A bijection in which every input bit affects every output bit (the SplitMix64 finaliser).
constexpr uint64_t mix(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

// Derives an independent key from a key and a counter.
constexpr uint64_t mix(uint64_t key, uint64_t counter) { return mix(mix(key) + 0x9E3779B97F4A7C15 * (counter + 1)); }

}  // namespace nmt::inline base
