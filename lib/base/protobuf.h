// The wire format of Protocol Buffers, for SentencePiece's models and TensorBoard's events.
#pragma once

#include <bit>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

namespace nmt::proto {

struct Malformed : std::exception {};

// The keys of a field of this number, by what it holds.
constexpr uint64_t integer(uint64_t field) { return field << 3; }
constexpr uint64_t wide_real(uint64_t field) { return field << 3 | 1; }
constexpr uint64_t bytes(uint64_t field) { return field << 3 | 2; }
constexpr uint64_t real(uint64_t field) { return field << 3 | 5; }

struct Field {
  uint64_t key = 0;
  uint64_t integer = 0;    // or the bits of a real number
  std::string_view bytes;  // a text, or a message
  std::string_view whole;  // as it was stored

  float real() const { return std::bit_cast<float>(static_cast<uint32_t>(integer)); }
};

// Takes the first field off a message. Throws Malformed.
Field take_field(std::string_view& message);

struct Message {
  std::string bytes;

  Message& add_integer(uint32_t field, int64_t value);
  Message& add_real(uint32_t field, float value);
  Message& add_wide_real(uint32_t field, double value);
  Message& add_bytes(uint32_t field, std::string_view value);
  Message& add_message(uint32_t field, const Message& value) { return add_bytes(field, value.bytes); }
};

}  // namespace nmt::proto
