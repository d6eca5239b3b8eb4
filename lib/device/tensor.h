// Typed two-dimensional views of device memory. Only a back end may follow the pointer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace nmt {

enum class DType : uint8_t { f32, bf16, f16, i32 };

constexpr int64_t size_of(DType type) { return type == DType::bf16 || type == DType::f16 ? 2 : 4; }

// As the --precision and --wire flags spell it.
constexpr std::string_view name_of(DType type) {
  return type == DType::f32 ? "fp32" : type == DType::bf16 ? "bf16" : type == DType::f16 ? "fp16" : "int32";
}

// The reverse, with `otherwise` for "auto". "int16" is a way to multiply, and its tensors are fp32.
constexpr DType dtype_named(std::string_view name, DType otherwise) {
  return name == "fp32" || name == "int16" ? DType::f32
         : name == "bf16"                  ? DType::bf16
         : name == "fp16"                  ? DType::f16
                                           : otherwise;
}

constexpr int64_t divide_up(int64_t value, int64_t step) { return (value + step - 1) / step; }
constexpr int64_t round_up(int64_t value, int64_t step) { return divide_up(value, step) * step; }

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

}  // namespace nmt
