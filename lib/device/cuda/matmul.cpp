// cuBLASLt is column-major, so it sees each of our matrices transposed, and computes out' = op(b)' op(a)'.
// Our `b` is therefore its A, and our `a` its B.
#include "device/cuda/matmul.h"

#include <utility>

#include "base/error.h"
#include "device/cuda/kernels.h"

namespace nmt::device::cuda {
namespace {

constexpr uint64_t workspace_bytes = 32 << 20;  // what NVIDIA recommends for Hopper
constexpr size_t most_plans = 16384;            // each batch has its own row counts

void check_blas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail("GPU: cuBLASLt failed: {}; run again with CUBLASLT_LOG_LEVEL=1 for the reason", cublasLtGetStatusString(status));
}

bool declined(cublasStatus_t status) {
  return status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH;
}

// The largest power of two, up to 256, that the tensor's address is a multiple of.
uint32_t alignment_of(const Tensor& tensor) {
  const uintptr_t bits = reinterpret_cast<uintptr_t>(tensor.data) | 256;
  return bits & -bits;
}

template <class Value>
void set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute, Value value) {
  check_blas(cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof value));
}

template <class Value>
void set(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t attribute, Value value) {
  check_blas(cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof value));
}

void set_pointers(cublasLtMatmulDesc_t operation, const Tensor& vector, const Tensor& mask) {
  if (vector) set(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, vector.data);
  if (mask) set(operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, mask.data);
}

cublasLtMatrixLayout_t make_layout(const Tensor& tensor) {
  const DType type = tensor.type;
  cublasLtMatrixLayout_t layout = nullptr;
  check_blas(cublasLtMatrixLayoutCreate(&layout,
                                        type == DType::f32   ? CUDA_R_32F
                                        : type == DType::f16 ? CUDA_R_16F
                                                             : CUDA_R_16BF,
                                        tensor.cols, tensor.rows, tensor.stride));
  return layout;
}

double flops_of(const Gemm& op) {
  return 2 * static_cast<double>(op.out.size()) * static_cast<double>(op.transpose_a ? op.a.rows : op.a.cols);
}

}  // namespace

Multiplier::Multiplier(Queue& queue, bool fuse_gradients, WarningSink warn)
    : queue_(queue), fuse_gradients_(fuse_gradients), warn_(warn), workspace_(allocate_bytes(workspace_bytes)) {
  cublasLtHandle_t library = nullptr;
  check_blas(cublasLtCreate(&library));
  library_.reset(library);
}

Gemm Multiplier::overwriting_zeros(Gemm op) {
  if (op.accumulate && queue_.backlog().take_over_zeros(op.out)) op.accumulate = false;
  return op;
}

void Multiplier::run(const Gemm& asked) {
  const Gemm op = overwriting_zeros(asked);
  if (op.relu_mask) {
    filled_masks_.erase(op.relu_mask.data);
    const auto kind = op.bias ? CUBLASLT_EPILOGUE_RELU_AUX_BIAS : CUBLASLT_EPILOGUE_RELU_AUX;
    if (fuse_gradients_ && try_run(op, {"gemm_relu", kind, op.bias, op.relu_mask})) {
      filled_masks_.insert(op.relu_mask.data);
      return;
    }
  }
  const auto with_bias = op.relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
  const auto without = op.relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT;
  if (try_run(op, {op.relu ? "gemm_relu" : "gemm", op.bias ? with_bias : without, op.bias})) return;
  if (warn_ != nullptr && flops_of(op) > 1e8) {
    std::exchange(warn_, nullptr)(fmt::format(
        "cuBLASLt has no {} product for {} x {} outputs on this GPU, so a far slower kernel is used; try another "
        "--precision, and sizes that are multiples of 8",
        name_of(op.a.type), op.out.rows, op.out.cols));
  }
  run_plain_gemm(queue_, op);
}

void Multiplier::run(const ProjectionBackward& op) {
  BiasBackward rest = op.bias;
  if (op.incoming.out) {
    const bool has_mask = filled_masks_.erase(op.relu_mask.data) > 0 && rest.scale == 1;
    if (has_mask && try_run(op.incoming, {"gemm_relu_gradient", CUBLASLT_EPILOGUE_DRELU, {}, op.relu_mask})) {
      rest.activated = {};
    } else {
      run(op.incoming);
    }
  }
  const Gemm weights = overwriting_zeros(op.weights);
  if (!rest.activated && !rest.d_bias) return run(weights);
  if (fuse_gradients_ && !rest.activated) {
    // The epilogue sets its vector, where we must add to ours.
    const Tensor sums = queue_.backlog().take_room(1, rest.d_bias.cols);
    if (try_run(weights, {"gemm_bias_gradient", CUBLASLT_EPILOGUE_BGRADB, sums})) {
      return queue_.backlog().add_rows(rest.d_bias, sums);
    }
  }
  cuda::run(queue_, rest);
  run(weights);
}

bool Multiplier::try_run(const Gemm& op, const Epilogue& epilogue) {
  // Epilogue kernels are known to assume this alignment without the heuristic checking it.
  if (alignment_of(epilogue.vector) < 16 || alignment_of(epilogue.mask) < 16) return false;
  Plan& plan = plan_for(op, epilogue);
  if (!plan.algorithm) return false;
  set_pointers(plan.operation.get(), epilogue.vector, epilogue.mask);
  const float alpha = 1, beta = op.accumulate ? 1 : 0;
  const Work work{epilogue.name,
                  {op.a, op.b, epilogue.vector, epilogue.mask, op.accumulate ? op.out : Tensor{}},
                  {op.out},
                  flops_of(op)};
  queue_.begin(work);
  const cublasStatus_t status =
      cublasLtMatmul(library_.get(), plan.operation.get(), &alpha, op.b.data, plan.b.get(), op.a.data, plan.a.get(),
                     &beta, op.out.data, plan.out.get(), op.out.data, plan.out.get(), &*plan.algorithm,
                     workspace_.get(), workspace_bytes, queue_.stream());
  if (declined(status)) {
    plan.algorithm.reset();
    return false;
  }
  check_blas(status);
  queue_.end(work);
  return true;
}

Multiplier::Plan& Multiplier::plan_for(const Gemm& op, const Epilogue& epilogue) {
  const decltype(plans_)::key_type key{op.a.rows,
                                       op.a.cols,
                                       op.b.rows,
                                       op.b.cols,
                                       op.a.stride,
                                       op.b.stride,
                                       op.out.stride,
                                       epilogue.mask.stride,
                                       epilogue.kind,
                                       (op.transpose_a ? 2 : 0) + (op.transpose_b ? 1 : 0),
                                       static_cast<int>(op.a.type),
                                       static_cast<int>(op.out.type),
                                       alignment_of(op.a),
                                       alignment_of(op.b),
                                       alignment_of(op.out),
                                       alignment_of(epilogue.vector),
                                       alignment_of(epilogue.mask)};
  if (const auto found = plans_.find(key); found != plans_.end()) return found->second;
  if (plans_.size() >= most_plans) plans_.clear();
  return plans_.emplace(key, make_plan(op, epilogue)).first->second;
}

Multiplier::Plan Multiplier::make_plan(const Gemm& op, const Epilogue& epilogue) const {
  Plan plan{.a = Layout(make_layout(op.a)), .b = Layout(make_layout(op.b)), .out = Layout(make_layout(op.out))};
  cublasLtMatmulDesc_t operation = nullptr;
  check_blas(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  plan.operation.reset(operation);
  set<int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSA, op.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N);
  set<int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSB, op.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N);
  set<uint32_t>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue.kind);
  if (epilogue.mask) set<int64_t>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, 32 * epilogue.mask.stride);
  set_pointers(operation, epilogue.vector, epilogue.mask);  // the heuristic looks at their alignment

  cublasLtMatmulPreference_t preference = nullptr;
  check_blas(cublasLtMatmulPreferenceCreate(&preference));
  const Handle<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> owner(preference);
  set(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
  // The other ways to split a sum round its parts to the output's type.
  set<uint32_t>(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(op.b));
  set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(op.a));
  set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(op.out));
  set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(op.out));

  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  const cublasStatus_t status =
      cublasLtMatmulAlgoGetHeuristic(library_.get(), operation, plan.b.get(), plan.a.get(), plan.out.get(),
                                     plan.out.get(), preference, 1, &best, &found);
  // An epilogue that does not go with the types may also be called an invalid value.
  if (declined(status) || (status == CUBLAS_STATUS_INVALID_VALUE && epilogue.kind != CUBLASLT_EPILOGUE_DEFAULT))
    return plan;
  check_blas(status);
  if (found > 0 && best.state == CUBLAS_STATUS_SUCCESS) plan.algorithm = best.algo;
  return plan;
}

}  // namespace nmt::device::cuda
