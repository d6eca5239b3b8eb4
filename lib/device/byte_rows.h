// A matrix as an int8 checkpoint stores it: a signed byte for each value, and a scale for each row.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace nmt::device {

struct ByteRows {
  // A row can be read up to a multiple of this. Zeros fill it up.
  static constexpr int64_t unit = 32;

  int64_t cols = 0;
  std::vector<const int8_t*> rows;
  std::vector<float> scales;
  std::vector<std::shared_ptr<const void>> memory;  // that the rows lie in, such as a file's mapping

  int64_t size() const { return static_cast<int64_t>(rows.size()); }
  // Puts the other's rows below these.
  void stack(const ByteRows& other) {
    cols = other.cols;
    rows.insert(rows.end(), other.rows.begin(), other.rows.end());
    scales.insert(scales.end(), other.scales.begin(), other.scales.end());
    memory.insert(memory.end(), other.memory.begin(), other.memory.end());
  }
};

}  // namespace nmt::device
