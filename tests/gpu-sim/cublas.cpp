// The calls of the simulated cuBLASLt.
#include <array>
#include <cstring>
#include <set>
#include <utility>

#include "gpu-sim/cublas_problem.h"

using namespace nmt::sim;

namespace {

struct Preference {
  uint64_t workspace = 0;
  uint32_t reductions = CUBLASLT_REDUCTION_SCHEME_MASK;
  std::array<uint32_t, 4> alignments{256, 256, 256, 256};
};

// An algorithm here uses all that its preference allowed it. It runs the problem that it was found for, and others of
// that form once they have been checked. One found for an even depth fits no odd one.
struct Algorithm {
  uint64_t workspace, form, problem;
  std::array<uint32_t, 4> alignments;
  bool needs_even_depth, splits_sums, is_first_offer;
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

// Pairs of the problem that an algorithm was found for, and another that it fits.
std::set<std::pair<uint64_t, uint64_t>>& checked_fits() {
  static auto& all = *new std::set<std::pair<uint64_t, uint64_t>>;
  return all;
}

Algorithm algorithm_in(const cublasLtMatmulAlgo_t& opaque) {
  Algorithm algorithm{};
  std::memcpy(&algorithm, &opaque, sizeof algorithm);
  return algorithm;
}

Problem problem_of(cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                   cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d) {
  return {inside<Operation>(operation), inside<Layout>(a), inside<Layout>(b), inside<Layout>(c), inside<Layout>(d)};
}

bool aligned(const void* pointer, size_t bytes) { return reinterpret_cast<uintptr_t>(pointer) % bytes == 0; }

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

size_t cublasLtGetVersion() { return CUBLAS_VERSION; }

const char* cublasLtGetStatusString(cublasStatus_t status) {
  return status == success ? "success" : status == invalid ? "invalid value" : "not supported";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  return breaks_capture() ? CUBLAS_STATUS_NOT_INITIALIZED : create(handle, current_device());
}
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

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute, const void* value,
                                                size_t bytes) {
  switch (attribute) {
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return assign(inside<Layout>(layout).batch, value, bytes);
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET: return assign(inside<Layout>(layout).batch_step, value, bytes);
    default: fault("this layout attribute is not simulated");
  }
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
  for (; *found < std::min(wanted, 2); ++*found) {
    const Algorithm algorithm{.workspace = std::min<uint64_t>(wish.workspace, 4096),
                              .form = problem.fingerprint(false),
                              .problem = problem.fingerprint(true),
                              .alignments = wish.alignments,
                              .needs_even_depth = problem.depth() % 2 == 0,
                              .splits_sums = wish.reductions != CUBLASLT_REDUCTION_SCHEME_NONE,
                              .is_first_offer = *found == 0};
    results[*found] = {.workspaceSize = algorithm.workspace, .state = success};
    std::memcpy(&results[*found].algo, &algorithm, sizeof algorithm);
  }
  return success;
}

cublasStatus_t cublasLtMatmulAlgoCheck(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                       cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c,
                                       cublasLtMatrixLayout_t d, const cublasLtMatmulAlgo_t* chosen,
                                       cublasLtMatmulHeuristicResult_t* result) {
  const auto held = lock();
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  const Problem problem = problem_of(operation, a, b, c, d);
  if (const cublasStatus_t status = problem.check(); status != success) return status;
  const Algorithm algorithm = algorithm_in(*chosen);
  if (algorithm.form != problem.fingerprint(false)) return invalid;
  if (algorithm.needs_even_depth && problem.depth() % 2 != 0) return unsupported;
  checked_fits().emplace(algorithm.problem, problem.fingerprint(true));
  result->workspaceSize = algorithm.workspace;
  result->state = success;
  return success;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* chosen, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  const auto held = lock();
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  Problem problem = problem_of(operation, a_layout, b_layout, c_layout, d_layout);
  if (const cublasStatus_t status = problem.check(); status != success) return status;
  if (c == d && problem.c.ld != problem.d.ld) return invalid;
  if (is_capturing(stream) && !settings().blas_in_graphs) return CUBLAS_STATUS_EXECUTION_FAILED;
  if ((problem.op.reads_mask() || problem.op.sums_b()) && problem.depth() == 1)
    fault("a gradient epilogue was run with a depth of 1, which NVIDIA's own bindings refuse");
  const uint64_t own = problem.fingerprint(true);
  const Algorithm algorithm = chosen != nullptr ? algorithm_in(*chosen) : Algorithm{0, 0, own, {16, 16, 16, 16}};
  if (algorithm.problem != own && !checked_fits().contains({algorithm.problem, own}))
    fault("cuBLASLt was given an algorithm that was neither found nor checked for this problem");
  const bool is_shared = algorithm.problem != own;
  if (settings().refusals >= (is_shared ? 1 : algorithm.is_first_offer ? 2 : INT32_MAX)) return unsupported;
  static bool fails_next = is_wrong("once");
  problem.loses_terms =
      std::exchange(fails_next, false) || is_wrong("gemm") || (algorithm.splits_sums && is_wrong("split"));
  problem.loses_last_column = is_shared && is_wrong("shared");
  if (workspace_bytes < algorithm.workspace || !aligned(workspace, 256)) return invalid;
  if (workspace_bytes > 0) require_device_memory(workspace, workspace_bytes, "cuBLASLt");

  const auto require = [](const void* data, size_t bytes, size_t alignment) {
    require_device_memory(data, bytes, "cuBLASLt");
    if (!aligned(data, alignment)) fault("cuBLASLt was given a pointer less aligned than its algorithm assumes");
  };
  const float scale = *static_cast<const float*>(alpha), kept = *static_cast<const float*>(beta);
  const Operation& op = problem.op;
  for (int32_t i = 0; i < problem.d.batch; ++i) {
    require(problem.a.matrix(a, i), problem.a.bytes(), algorithm.alignments[0]);
    require(problem.b.matrix(b, i), problem.b.bytes(), algorithm.alignments[1]);
    if (kept != 0) require(problem.c.matrix(c, i), problem.c.bytes(), algorithm.alignments[2]);
    require(problem.d.matrix(d, i), problem.d.bytes(), algorithm.alignments[3]);
  }
  if (op.adds_bias()) require(op.bias, problem.d.rows * problem.d.element(), 16);
  if (op.sums_b()) require(op.bias, problem.d.cols * problem.d.element(), 16);
  if (op.writes_mask() || op.reads_mask()) require(op.aux, problem.d.cols * op.aux_ld / 8, 16);
  enqueue(stream, [=] {
    spend_microseconds(launch_microseconds + (problem.op.serves_gradients() ? settings().epilogue_microseconds : 0));
    for (int32_t i = 0; i < problem.d.batch && !settings().count_only; ++i) {
      problem.compute(scale, problem.a.matrix(a, i), problem.b.matrix(b, i), kept, problem.c.matrix(c, i),
                      problem.d.matrix(d, i));
    }
    return true;
  });
  return success;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
