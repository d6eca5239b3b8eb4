// Device memory for what a decoder keeps from step to step. It grows as needed.
#pragma once

#include <span>
#include <vector>

#include "model/pass.h"

namespace nmt::model {

// A tensor for each layer. All have the same rows.
class RowPool {
 public:
  RowPool(size_t layers, int64_t cols) : layers_(layers), cols_(cols) {}

  const Tensor& operator[](size_t layer) const { return layers_[layer]; }
  // Makes sure of so many rows, and keeps the content. The type is the same in every call.
  void reserve(const Pass& pass, DType type, int64_t rows);

  // Marks rows as in use, for the next place().
  void hold(int32_t first, int32_t count = 1) { std::fill_n(&is_held_[first], count, 1); }
  // Returns the first rows of runs of these lengths, which avoid all that is held, and clears the marks.
  std::vector<int32_t> place(const Pass& pass, DType type, std::span<const int32_t> lengths);

 private:
  std::vector<DeviceBuffer> layers_;
  int64_t cols_;
  std::vector<uint8_t> is_held_;  // for each row
};

}  // namespace nmt::model
