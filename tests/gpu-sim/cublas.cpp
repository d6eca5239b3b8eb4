// Simulated cuBLASLt, after its header and manual: D = epilogue(alpha op(A) op(B) + beta C), all column-major.
#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "device/half.h"
#include "gpu-sim/sim.h"

using namespace nmt;
using namespace nmt::sim;

namespace {

constexpr cublasStatus_t success = CUBLAS_STATUS_SUCCESS, invalid = CUBLAS_STATUS_INVALID_VALUE,
                         unsupported = CUBLAS_STATUS_NOT_SUPPORTED;

struct Layout {
  cudaDataType type;
  int64_t rows, cols, ld;

  size_t element() const { return type == CUDA_R_32F ? 4 : 2; }
  size_t bytes() const { return ((cols - 1) * ld + rows) * element(); }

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
};

struct Preference {
  uint64_t workspace = 0;
  uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::array<uint32_t, 4> alignments{256, 256, 256, 256};
};

// An algorithm here uses all that its preference allowed it, and fits only the problem that it was found for.
struct Algorithm {
  uint64_t workspace, problem;
  std::array<uint32_t, 4> alignments;
};
static_assert(sizeof(Algorithm) <= sizeof(cublasLtMatmulAlgo_t));

template <class Inner, class Handle>
Inner& inside(Handle handle) {
  return *reinterpret_cast<Inner*>(handle);
}

template <class Handle, class Inner>
cublasStatus_t create(Handle* handle, const Inner& inner) {
  *handle = reinterpret_cast<Handle>(new Inner(inner));
  return success;
}

template <class Inner, class Handle>
cublasStatus_t destroy(Handle handle) {
  delete &inside<Inner>(handle);
  return success;
}

template <class Value>
cublasStatus_t assign(Value& to, const void* from, size_t bytes) {
  if (from == nullptr || bytes != sizeof to) return invalid;
  std::memcpy(&to, from, bytes);
  return success;
}

struct Problem {
  Operation op;
  Layout a, b, c, d;

  bool turn_a() const { return op.trans_a != CUBLAS_OP_N; }
  bool turn_b() const { return op.trans_b != CUBLAS_OP_N; }
  int64_t depth() const { return turn_a() ? a.rows : a.cols; }

  uint64_t fingerprint() const {
    uint64_t hash = op.epilogue * 4 + op.trans_a * 2 + op.trans_b;
    for (const Layout& layout : {a, b, c, d}) {
      for (const int64_t value : {int64_t{layout.type}, layout.rows, layout.cols, layout.ld})
        hash = hash * 1000003 + value;
    }
    return hash;
  }

  cublasStatus_t check() const {
    for (const Layout& layout : {a, b, c, d}) {
      if (layout.ld < layout.rows) return invalid;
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

  float finish(float value, int64_t row, int64_t col) const {
    if (op.adds_bias()) value += d.get(op.bias, row, 0);
    if (op.writes_mask() || op.reads_mask()) {
      uint8_t& byte = static_cast<uint8_t*>(op.aux)[(col * op.aux_ld + row) / 8];
      const int bit = 1 << row % 8;
      if (op.reads_mask()) return (byte & bit) != 0 ? value : 0;
      byte = value > 0 ? byte | bit : byte & ~bit;
    }
    return op.has_relu() ? std::max(value, 0.0F) : value;
  }

  void compute(float alpha, const void* a_data, const void* b_data, float beta, const void* c_data,
               void* d_data) const {
    const std::vector<float> left = gather(a, a_data, turn_a()), right = gather(b, b_data, !turn_b());
    const int64_t count = depth();
    for (int64_t col = 0; col < d.cols; ++col) {
      const float* line = &right[col * count];
      for (int64_t row = 0; row < d.rows; ++row) {
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t k = 0; k < count; ++k) sum += left[row * count + k] * line[k];
        d.put(d_data, row, col, finish(alpha * sum + (beta == 0 ? 0 : beta * c.get(c_data, row, col)), row, col));
      }
      float total = 0;
      for (int64_t k = 0; op.sums_b() && k < count; ++k) total += line[k];
      if (op.sums_b()) d.put(op.bias, col, 0, total);
    }
  }
};

Problem problem_of(cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                   cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d) {
  return {inside<Operation>(operation), inside<Layout>(a), inside<Layout>(b), inside<Layout>(c), inside<Layout>(d)};
}

bool aligned(const void* pointer, size_t bytes) { return reinterpret_cast<uintptr_t>(pointer) % bytes == 0; }

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

const char* cublasLtGetStatusString(cublasStatus_t status) {
  return status == success ? "success" : status == invalid ? "invalid value" : "not supported";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return create(handle, current_device()); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy<int>(handle); }
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) { return destroy<Layout>(layout); }
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) { return destroy<Operation>(operation); }
cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* made) { return create(made, Preference{}); }
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t made) { return destroy<Preference>(made); }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, uint64_t rows,
                                          uint64_t cols, int64_t ld) {
  if (type != CUDA_R_32F && type != CUDA_R_16F && type != CUDA_R_16BF) fault("this matrix type is not simulated");
  return create(layout, Layout{type, static_cast<int64_t>(rows), static_cast<int64_t>(cols), ld});
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation, cublasComputeType_t compute,
                                        cudaDataType scale) {
  if (compute != CUBLAS_COMPUTE_32F || scale != CUDA_R_32F) fault("only fp32 arithmetic is simulated");
  return create(operation, Operation{});
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute,
                                              const void* value, size_t bytes) {
  auto& op = inside<Operation>(operation);
  switch (attribute) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return assign(op.trans_a, value, bytes);
    case CUBLASLT_MATMUL_DESC_TRANSB: return assign(op.trans_b, value, bytes);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return assign(op.epilogue, value, bytes);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return assign(op.bias, value, bytes);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER: return assign(op.aux, value, bytes);
    case CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD: return assign(op.aux_ld, value, bytes);
    default: fault("this matmul attribute is not simulated");
  }
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t attribute, const void* value,
                                                    size_t bytes) {
  auto& wish = inside<Preference>(preference);
  switch (attribute) {
    case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES: return assign(wish.workspace, value, bytes);
    case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK: return assign(wish.reductions, value, bytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES: return assign(wish.alignments[0], value, bytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES: return assign(wish.alignments[1], value, bytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES: return assign(wish.alignments[2], value, bytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES: return assign(wish.alignments[3], value, bytes);
    default: fault("this preference is not simulated");
  }
}

// The heuristic may find nothing, and does so here for an epilogue on columns that are not multiples of 4 bytes.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[], int* found) {
  *found = 0;
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (wanted <= 0) return invalid;
  const Problem problem = problem_of(operation, a, b, c, d);
  if (const cublasStatus_t status = problem.check(); status != success) return status;
  if (problem.op.epilogue != CUBLASLT_EPILOGUE_DEFAULT && problem.d.ld * problem.d.element() % 4 != 0) return success;
  const auto& wish = inside<Preference>(preference);
  const Algorithm algorithm{std::min<uint64_t>(wish.workspace, 4096), problem.fingerprint(), wish.alignments};
  results[0] = {.workspaceSize = algorithm.workspace, .state = success};
  std::memcpy(&results[0].algo, &algorithm, sizeof algorithm);
  *found = 1;
  return success;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* chosen, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  const auto held = lock();
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  const Problem problem = problem_of(operation, a_layout, b_layout, c_layout, d_layout);
  if (const cublasStatus_t status = problem.check(); status != success) return status;
  if (c == d && problem.c.ld != problem.d.ld) return invalid;
  Algorithm algorithm{0, problem.fingerprint(), {16, 16, 16, 16}};
  if (chosen != nullptr) std::memcpy(&algorithm, chosen, sizeof algorithm);
  if (algorithm.problem != problem.fingerprint()) fault("cuBLASLt was given an algorithm found for another problem");
  if (workspace_bytes < algorithm.workspace || !aligned(workspace, 256)) return invalid;
  if (workspace_bytes > 0) require_device_memory(workspace, workspace_bytes, "cuBLASLt");

  const auto require = [](const void* data, size_t bytes, size_t alignment) {
    require_device_memory(data, bytes, "cuBLASLt");
    if (!aligned(data, alignment)) fault("cuBLASLt was given a pointer less aligned than its algorithm assumes");
  };
  const float scale = *static_cast<const float*>(alpha), kept = *static_cast<const float*>(beta);
  const Operation& op = problem.op;
  require(a, problem.a.bytes(), algorithm.alignments[0]);
  require(b, problem.b.bytes(), algorithm.alignments[1]);
  if (kept != 0) require(c, problem.c.bytes(), algorithm.alignments[2]);
  require(d, problem.d.bytes(), algorithm.alignments[3]);
  if (op.adds_bias()) require(op.bias, problem.d.rows * problem.d.element(), 16);
  if (op.sums_b()) require(op.bias, problem.d.cols * problem.d.element(), 16);
  if (op.writes_mask() || op.reads_mask()) require(op.aux, problem.d.cols * op.aux_ld / 8, 16);
  enqueue(stream, [=] {
    if (!settings().count_only) problem.compute(scale, a, b, kept, c, d);
    return true;
  });
  return success;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
