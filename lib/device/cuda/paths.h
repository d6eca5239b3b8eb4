// The ways to go faster that the back end can do without, should they give wrong results on some card.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace nmt::device::cuda {

enum class Path : uint8_t {
  graphs,
  epilogues,          // cuBLASLt adds the bias, and applies ReLU
  relu_gradients,     // it keeps ReLU's mask, and applies it to the gradient
  bias_gradients,     // it sums them while it multiplies
  shared_algorithms,  // one that it found for some rows serves similar counts of rows
  split_sums,         // its algorithms may divide the terms of a sum among blocks
  tensor_cores,       // in our attention kernels
};

// Users read these, and the records of checked cards hold them.
constexpr std::array<std::string_view, 7> names_of(Path /*any*/) {
  return {"CUDA graphs",
          "epilogues for biases and ReLU",
          "epilogues for ReLU's gradient",
          "epilogues for biases' gradients",
          "shared GEMM algorithms",
          "GEMM algorithms with split sums",
          "tensor cores in attention"};
}

}  // namespace nmt::device::cuda
