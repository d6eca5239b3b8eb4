#include "base/protobuf.h"

#include <cstring>

namespace nmt::proto {
namespace {

std::string_view take_bytes(std::string_view& rest, uint64_t count) {
  if (count > rest.size()) throw Malformed();
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

// Seven bits a byte, the lowest first. The eighth says that more follow.
uint64_t take_varint(std::string_view& rest) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(take_bytes(rest, 1).front());
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  throw Malformed();
}

void put_varint(std::string& bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

}  // namespace

Field take_field(std::string_view& message) {
  const std::string_view before = message;
  Field field{.key = take_varint(message)};
  const uint64_t number = field.key >> 3;
  if (number == 0 || field.key > UINT32_MAX) throw Malformed();
  if (field.key == integer(number)) {
    field.integer = take_varint(message);
  } else if (field.key == bytes(number)) {
    field.bytes = take_bytes(message, take_varint(message));
  } else if (field.key == real(number) || field.key == wide_real(number)) {
    const std::string_view bits = take_bytes(message, field.key == real(number) ? sizeof(float) : sizeof(double));
    std::memcpy(&field.integer, bits.data(), bits.size());
  } else {
    throw Malformed();
  }
  field.whole = before.substr(0, before.size() - message.size());
  return field;
}

Message& Message::add_integer(uint32_t field, int64_t value) {
  put_varint(bytes, integer(field));
  put_varint(bytes, value);
  return *this;
}

Message& Message::add_real(uint32_t field, float value) {
  put_varint(bytes, real(field));
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  return *this;
}

Message& Message::add_wide_real(uint32_t field, double value) {
  put_varint(bytes, wide_real(field));
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  return *this;
}

Message& Message::add_bytes(uint32_t field, std::string_view value) {
  put_varint(bytes, proto::bytes(field));
  put_varint(bytes, value.size());
  bytes += value;
  return *this;
}

}  // namespace nmt::proto
