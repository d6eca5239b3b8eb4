// A problem of the simulated cuBLASLt, what makes it valid, and its arithmetic.
// After the library's header and manual: D = epilogue(alpha op(A) op(B) + beta C), all column-major.
#pragma once

#include <cublasLt.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "device/half.h"
#include "gpu-sim/sim.h"

namespace nmt::sim {

constexpr cublasStatus_t success = CUBLAS_STATUS_SUCCESS, invalid = CUBLAS_STATUS_INVALID_VALUE,
                         unsupported = CUBLAS_STATUS_NOT_SUPPORTED;

struct Layout {
  cudaDataType type;
  int64_t rows, cols, ld;
  int32_t batch = 1;
  int64_t batch_step = 0;

  size_t element() const { return type == CUDA_R_32F ? 4 : 2; }
  size_t bytes() const { return ((cols - 1) * ld + rows) * element(); }

  template <class Data>
  Data* matrix(Data* data, int32_t index) const {
    return reinterpret_cast<Data*>(reinterpret_cast<intptr_t>(data) + index * batch_step * element());  // NOLINT
  }

  float rounded(float value) const {
    if (type == CUDA_R_32F) return value;
    return type == CUDA_R_16F ? device::widen(device::to_f16(value)) : device::widen(device::to_bf16(value));
  }

  float get(const void* data, int64_t row, int64_t col) const {
    const int64_t at = col * ld + row;
    if (type == CUDA_R_32F) return static_cast<const float*>(data)[at];
    return type == CUDA_R_16F ? device::widen(static_cast<const device::F16*>(data)[at])
                              : device::widen(static_cast<const device::Bf16*>(data)[at]);
  }

  void put(void* data, int64_t row, int64_t col, float value) const {
    const int64_t at = col * ld + row;
    if (type == CUDA_R_32F) static_cast<float*>(data)[at] = value;
    if (type == CUDA_R_16F) static_cast<device::F16*>(data)[at] = device::to_f16(value);
    if (type == CUDA_R_16BF) static_cast<device::Bf16*>(data)[at] = device::to_bf16(value);
  }
};

struct Operation {
  int32_t trans_a = CUBLAS_OP_N, trans_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  void *bias = nullptr, *aux = nullptr;
  int64_t aux_ld = 0;

  bool is(std::initializer_list<uint32_t> kinds) const { return std::count(kinds.begin(), kinds.end(), epilogue) > 0; }
  bool adds_bias() const {
    return is({CUBLASLT_EPILOGUE_BIAS, CUBLASLT_EPILOGUE_RELU_BIAS, CUBLASLT_EPILOGUE_RELU_AUX_BIAS});
  }
  bool writes_mask() const { return is({CUBLASLT_EPILOGUE_RELU_AUX, CUBLASLT_EPILOGUE_RELU_AUX_BIAS}); }
  bool has_relu() const { return writes_mask() || is({CUBLASLT_EPILOGUE_RELU, CUBLASLT_EPILOGUE_RELU_BIAS}); }
  bool reads_mask() const { return is({CUBLASLT_EPILOGUE_DRELU}); }
  bool sums_b() const { return is({CUBLASLT_EPILOGUE_BGRADB}); }
  bool serves_gradients() const { return writes_mask() || reads_mask() || sums_b(); }
};

struct Problem {
  Operation op;
  Layout a, b, c, d;
  bool loses_terms = false, loses_last_column = false;  // planted faults

  bool turn_a() const { return op.trans_a != CUBLAS_OP_N; }
  bool turn_b() const { return op.trans_b != CUBLAS_OP_N; }
  int64_t depth() const { return turn_a() ? a.rows : a.cols; }

  // Of all that an algorithm is made for. With `with_sizes` also of what it may or may not fit.
  uint64_t fingerprint(bool with_sizes) const {
    uint64_t hash = op.epilogue * 4 + op.trans_a * 2 + op.trans_b;
    for (const Layout& layout : {a, b, c, d}) {
      for (const int64_t value : {int64_t{layout.type}, layout.rows, with_sizes ? layout.cols : 0, layout.ld,
                                  int64_t{layout.batch}, layout.batch_step})
        hash = hash * 1000003 + value;
    }
    return hash;
  }

  cublasStatus_t check() const {
    for (const Layout& layout : {a, b, c, d}) {
      if (layout.ld < layout.rows || layout.batch != d.batch || layout.batch < 1) return invalid;
    }
    if ((turn_a() ? a.cols : a.rows) != d.rows || (turn_b() ? b.rows : b.cols) != d.cols ||
        (turn_b() ? b.cols : b.rows) != depth() || c.rows != d.rows || c.cols != d.cols) {
      return invalid;
    }
    const bool has_mask = op.writes_mask() || op.reads_mask();
    if (has_mask && (op.aux_ld % 128 != 0 || op.aux_ld < d.rows)) return invalid;
    if (a.type != b.type || c.type != d.type || (d.type != a.type && d.type != CUDA_R_32F)) return unsupported;
    if (a.type == CUDA_R_16BF && settings().capability < 80) return unsupported;
    if (op.sums_b() && !turn_b()) return unsupported;
    if (op.epilogue == CUBLASLT_EPILOGUE_DEFAULT) return success;
    if (d.batch > 1) fault("a batch with an epilogue is not simulated");
    if (settings().epilogues < (op.reads_mask() || op.sums_b() ? 2 : op.writes_mask() ? 1 : 0)) return unsupported;
    return success;
  }

  // Each line of the result is `depth` values in a row.
  std::vector<float> gather(const Layout& layout, const void* data, bool lines_are_columns) const {
    std::vector<float> lines;
    lines.reserve(layout.rows * layout.cols);
    for (int64_t line = 0; line < (lines_are_columns ? layout.cols : layout.rows); ++line) {
      for (int64_t k = 0; k < depth(); ++k)
        lines.push_back(lines_are_columns ? layout.get(data, k, line) : layout.get(data, line, k));
    }
    return lines;
  }

  // The real library may run an epilogue as a second kernel, on the stored result. This one always does.
  // As in CUTLASS, the mask counts 0 as positive, and ReLU turns NaN into 0.
  float finish(float value, int64_t row, int64_t col) const {
    static const bool loses_bias = is_wrong("epilogue"), reverses_bits = is_wrong("relu-mask");
    if (op.adds_bias() && (!loses_bias || op.writes_mask())) value = d.rounded(value) + d.get(op.bias, row, 0);
    if (op.writes_mask() || op.reads_mask()) {
      uint8_t& byte = static_cast<uint8_t*>(op.aux)[(col * op.aux_ld + row) / 8];
      const int bit = 1 << (reverses_bits && op.reads_mask() ? 7 - row % 8 : row % 8);
      if (op.reads_mask()) return (byte & bit) != 0 ? value : 0;
      byte = value >= 0 ? byte | bit : byte & ~bit;
    }
    return op.has_relu() ? std::fmax(value, 0.0F) : value;
  }

  void compute(float alpha, const void* a_data, const void* b_data, float beta, const void* c_data,
               void* d_data) const {
    const std::vector<float> left = gather(a, a_data, turn_a()), right = gather(b, b_data, !turn_b());
    const int64_t count = depth();
    const int64_t first_bias_term = is_wrong("bias-gradient") ? count / 2 : 0;
    for (int64_t col = 0; col < d.cols; ++col) {
      const int64_t terms = loses_last_column && col == d.cols - 1 ? 0 : loses_terms ? count - count / 4 : count;
      const float* line = &right[col * count];
      for (int64_t row = 0; row < d.rows; ++row) {
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t k = 0; k < terms; ++k) sum += left[row * count + k] * line[k];
        d.put(d_data, row, col, finish(alpha * sum + (beta == 0 ? 0 : beta * c.get(c_data, row, col)), row, col));
      }
      float total = 0;
      for (int64_t k = first_bias_term; op.sums_b() && k < count; ++k) total += line[k];
      if (op.sums_b()) d.put(op.bias, col, 0, total);
    }
  }
};

}  // namespace nmt::sim
