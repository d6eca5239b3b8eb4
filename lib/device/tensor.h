// Typed two-dimensional views of device memory. Only a back end may follow the pointer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/names.h"
#include "base/rounding.h"

namespace nmt::device {

enum class DType : uint8_t { f32, bf16, f16, i32 };

constexpr int64_t size_of(DType type) { return type == DType::bf16 || type == DType::f16 ? 2 : 4; }

constexpr std::array<std::string_view, 4> names_of(DType /*any*/) { return {"fp32", "bf16", "fp16", "int32"}; }

// Row-major. A vector is one row. A default-made tensor is absent, which is how an op's optional operand is left out.
struct Tensor {
  void* data = nullptr;
  DType type = DType::f32;
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t stride = 0;  // elements from one row to the next

  static Tensor dense(void* data, DType type, int64_t rows, int64_t cols) { return {data, type, rows, cols, cols}; }

  explicit operator bool() const { return data != nullptr; }
  int64_t size() const { return rows * cols; }
  int64_t bytes() const { return size() * size_of(type); }

  Tensor row_range(int64_t first, int64_t count) const { return {at(first * stride), type, count, cols, stride}; }
  Tensor col_range(int64_t first, int64_t count) const { return {at(first), type, rows, count, stride}; }
  // A dense matrix that starts `offset` elements into this one.
  Tensor view(int64_t offset, int64_t new_rows, int64_t new_cols) const {
    return dense(at(offset), type, new_rows, new_cols);
  }

  template <class T>
  T* row(int64_t index) const {
    return static_cast<T*>(data) + index * stride;
  }

 private:
  void* at(int64_t offset) const { return static_cast<std::byte*>(data) + offset * size_of(type); }
};

}  // namespace nmt::device

// Every folder below this one speaks of these two.
namespace nmt {
using device::DType;
using device::Tensor;
}  // namespace nmt
