// The forms in which values travel between ranks.
#pragma once

#include "device/tensor.h"

namespace nmt::comm {

// int8 is that of device::Quantize.
enum class Wire : uint8_t { bf16, fp16, fp32, int8 };
constexpr std::array<std::string_view, 4> names_of(Wire /*any*/) { return {"bf16", "fp16", "fp32", "int8"}; }

constexpr Wire wire_of(DType type) {
  return type == DType::bf16 ? Wire::bf16 : type == DType::f16 ? Wire::fp16 : Wire::fp32;
}

// The type of the tensors that hold it.
constexpr DType type_of(Wire wire) {
  return std::array{DType::bf16, DType::f16, DType::f32, DType::i32}[static_cast<size_t>(wire)];
}

// Either both are int8, or neither is.
struct Wires {
  Wire gradients = Wire::fp32, weights = Wire::fp32;
};

}  // namespace nmt::comm
