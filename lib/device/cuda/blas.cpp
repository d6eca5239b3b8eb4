// cuBLASLt is column-major, so it sees each of our matrices transposed, and computes out' = op(b)' op(a)'.
// Our `b` is therefore its A, and our `a` its B.
#include "device/cuda/blas.h"

#include <bit>
#include <chrono>

#include "base/error.h"

namespace nmt::device::cuda {
namespace {

constexpr uint64_t workspace_bytes = 32 << 20;  // what NVIDIA recommends for Hopper
constexpr size_t most_plans = 16384;            // each step of decoding may have its own count of rows
constexpr int most_retries = 4;

void check_blas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail("GPU: cuBLASLt failed: {}; run again with CUBLASLT_LOG_LEVEL=1 for the reason", cublasLtGetStatusString(status));
}

bool declined(cublasStatus_t status) {
  return status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ARCH_MISMATCH;
}

// The largest power of two, up to 256, that divides the address of the tensor and of those `step` elements apart.
uint32_t alignment_of(const Tensor& tensor, int64_t step = 0) {
  const uintptr_t bits = reinterpret_cast<uintptr_t>(tensor.data) | step * size_of(tensor.type) | 256;
  return bits & -bits;
}

// 1, 2, 4, 8, 16, 24, 32, 48, 64, 96, ...
int64_t rounded_rows(int64_t rows) {
  const auto power = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(rows)));
  return power >= 32 && rows <= power / 4 * 3 ? power / 4 * 3 : power;
}

// The rows of `a` are the tokens, in every GEMM of a pass: rows of the result, or the terms of a weight's gradient.
GemmBatch with_rows(GemmBatch batch, int64_t rows) {
  Gemm& op = batch.first;
  if (op.transpose_a && op.transpose_b) return batch;
  op.a.rows = (op.transpose_a ? op.b : op.out).rows = rows;
  return batch;
}

template <class Value>
void set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute, Value value) {
  check_blas(cublasLtMatmulDescSetAttribute(operation, attribute, &value, sizeof value));
}

template <class Value>
void set(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t attribute, Value value) {
  check_blas(cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof value));
}

template <class Value>
void set(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t attribute, Value value) {
  check_blas(cublasLtMatrixLayoutSetAttribute(layout, attribute, &value, sizeof value));
}

using Layout = Handle<cublasLtMatrixLayout_t, cublasLtMatrixLayoutDestroy>;

Layout make_layout(const Tensor& tensor, int32_t count, int64_t step) {
  const cudaDataType type = tensor.type == DType::f32   ? CUDA_R_32F
                            : tensor.type == DType::f16 ? CUDA_R_16F
                                                        : CUDA_R_16BF;
  cublasLtMatrixLayout_t made = nullptr;
  check_blas(cublasLtMatrixLayoutCreate(&made, type, tensor.cols, tensor.rows, tensor.stride));
  Layout layout(made);
  if (count > 1) {
    set<int32_t>(made, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, count);
    set<int64_t>(made, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, step);
  }
  return layout;
}

// A problem in cuBLASLt's terms.
struct Descriptors {
  Layout a, b, out;
  Handle<cublasLtMatmulDesc_t, cublasLtMatmulDescDestroy> operation;

  Descriptors(const GemmBatch& batch, const Epilogue& epilogue)
      : a(make_layout(batch.first.a, batch.count, batch.a_step)),
        b(make_layout(batch.first.b, batch.count, batch.b_step)),
        out(make_layout(batch.first.out, batch.count, batch.out_step)) {
    cublasLtMatmulDesc_t made = nullptr;
    check_blas(cublasLtMatmulDescCreate(&made, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    operation.reset(made);
    set<int32_t>(made, CUBLASLT_MATMUL_DESC_TRANSA, batch.first.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    set<int32_t>(made, CUBLASLT_MATMUL_DESC_TRANSB, batch.first.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N);
    set<uint32_t>(made, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue.kind);
    if (epilogue.mask) set<int64_t>(made, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, 32 * epilogue.mask.stride);
    point_at(epilogue.vector.data, epilogue.mask.data);  // the heuristic looks at their alignment
  }

  void point_at(void* vector, void* mask) const {
    if (vector != nullptr) set(operation.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, vector);
    if (mask != nullptr) set(operation.get(), CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, mask);
  }
};

struct Operands {
  void *a, *b, *out, *vector, *mask;
  int64_t accumulate;  // as wide as the others, so that the struct has no padding to compare
};

}  // namespace

struct Blas::Plan {
  Descriptors problem;
  Algorithm algorithm;
  bool has_run = false;
};

Blas::Blas(Queue& queue) : queue_(queue), workspace_(allocate_bytes(workspace_bytes)) {
  cublasLtHandle_t library = nullptr;
  check_blas(cublasLtCreate(&library));
  library_.reset(library);
}

bool Blas::try_run(const GemmBatch& batch, const Epilogue& epilogue) {
  // Epilogue kernels are known to assume this alignment without the heuristic checking it.
  if (alignment_of(epilogue.vector) < 16 || alignment_of(epilogue.mask) < 16) return false;
  const Key key = key_of(batch, epilogue);
  auto found = plans_.find(key);
  if (found == plans_.end()) {
    if (plans_.size() >= most_plans) plans_.clear();
    found = plans_.emplace(key, make_plan(batch, epilogue)).first;
  }
  const std::shared_ptr<Plan>& plan = found->second;
  if (!plan->algorithm) return false;

  const Gemm& op = batch.first;
  const Operands operands{
      op.a.data, op.b.data, op.out.data, epilogue.vector.data, epilogue.mask.data, op.accumulate ? 1 : 0};
  const auto multiply = [this, plan, operands](cudaStream_t stream) {
    const auto& [a, b, out, operation] = plan->problem;
    const float alpha = 1, beta = static_cast<float>(operands.accumulate);
    plan->problem.point_at(operands.vector, operands.mask);
    return cublasLtMatmul(library_.get(), operation.get(), &alpha, operands.b, b.get(), operands.a, a.get(), &beta,
                          operands.out, out.get(), operands.out, out.get(), &*plan->algorithm, workspace_.get(),
                          workspace_bytes, stream);
  };
  // The backlog must hear of every matrix of a batch.
  for (int32_t i = 1; i < batch.count; ++i) {
    for (const Tensor& tensor : {batch.at(i).a, batch.at(i).b, batch.at(i).out}) queue_.backlog().settle(tensor);
  }
  const Tensor kept = op.accumulate ? op.out : Tensor{};
  const Work work{epilogue.name,
                  {op.a, op.b, epilogue.vector, epilogue.mask, kept},
                  {op.out},
                  batch.count * flops_of(op),
                  batch.count * (op.a.bytes() + op.b.bytes() + op.out.bytes() + kept.bytes()) + epilogue.mask.bytes()};
  if (plan->has_run) {
    Launch launch{[multiply](const Launch& /*self*/, cudaStream_t stream) { check_blas(multiply(stream)); }};
    launch.add(key);
    launch.add(operands);
    queue_.submit(work, std::move(launch));
    return true;
  }
  // cuBLASLt may still decline an algorithm at its first call, so that one is not held back. Others may then serve.
  queue_.begin(work);
  cublasStatus_t status = multiply(queue_.stream());
  if (declined(status)) {
    for (const cublasLtMatmulAlgo_t& other : ask_heuristic(batch, epilogue, most_retries)) {
      plan->algorithm = other;
      status = multiply(queue_.stream());
      if (!declined(status)) break;
    }
  }
  if (declined(status)) {
    plan->algorithm.reset();
    return false;
  }
  check_blas(status);
  queue_.end(work);
  return plan->has_run = true;
}

Blas::Key Blas::key_of(const GemmBatch& batch, const Epilogue& epilogue) {
  const Gemm& op = batch.first;
  return {op.a.rows,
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
          alignment_of(epilogue.mask),
          batch.count,
          batch.a_step,
          batch.b_step,
          batch.out_step};
}

// An algorithm is a choice of tiles and splits, which fits other sizes too if cuBLASLt's check says so.
std::shared_ptr<Blas::Plan> Blas::make_plan(const GemmBatch& batch, const Epilogue& epilogue) {
  const bool shares = queue_.gpu().takes(Path::shared_algorithms);
  auto plan = std::make_shared<Plan>(
      Plan{{batch, epilogue}, shares ? shared_algorithm(batch, epilogue) : best_algorithm(batch, epilogue)});
  if (!shares || batch.first.a.rows == rounded_rows(batch.first.a.rows)) return plan;
  const auto& [a, b, out, operation] = plan->problem;
  cublasLtMatmulHeuristicResult_t needs{};
  const bool fits = plan->algorithm &&
                    cublasLtMatmulAlgoCheck(library_.get(), operation.get(), b.get(), a.get(), out.get(), out.get(),
                                            &*plan->algorithm, &needs) == CUBLAS_STATUS_SUCCESS &&
                    needs.workspaceSize <= workspace_bytes;
  if (!fits) plan->algorithm = best_algorithm(batch, epilogue);
  return plan;
}

// Asks at once for all the sizes that later batches are likely to have, so that the queries end with the first ones.
const Blas::Algorithm& Blas::shared_algorithm(const GemmBatch& batch, const Epilogue& epilogue) {
  const int64_t own_rows = rounded_rows(batch.first.a.rows);
  const Key own = key_of(with_rows(batch, own_rows), epilogue);
  if (const auto found = algorithms_.find(own); found != algorithms_.end()) return found->second;
  for (int64_t rows = 1; rows <= 4 * own_rows; rows = rounded_rows(rows + 1)) {
    const GemmBatch sized = with_rows(batch, rows);
    const Key key = key_of(sized, epilogue);
    if (!algorithms_.contains(key)) algorithms_[key] = best_algorithm(sized, epilogue);
  }
  return algorithms_.at(own);
}

Blas::Algorithm Blas::best_algorithm(const GemmBatch& batch, const Epilogue& epilogue) {
  const std::vector<cublasLtMatmulAlgo_t> found = ask_heuristic(batch, epilogue, 1);
  return found.empty() ? std::nullopt : Algorithm(found.front());
}

std::vector<cublasLtMatmulAlgo_t> Blas::ask_heuristic(const GemmBatch& batch, const Epilogue& epilogue, int count) {
  const Gemm& op = batch.first;
  cublasLtMatmulPreference_t preference = nullptr;
  check_blas(cublasLtMatmulPreferenceCreate(&preference));
  const Handle<cublasLtMatmulPreference_t, cublasLtMatmulPreferenceDestroy> owner(preference);
  set(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
  // The other ways to split a sum round its parts to the output's type.
  set<uint32_t>(
      preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
      queue_.gpu().takes(Path::split_sums) ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE : CUBLASLT_REDUCTION_SCHEME_NONE);
  set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(op.b, batch.b_step));
  set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(op.a, batch.a_step));
  set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(op.out, batch.out_step));
  set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(op.out, batch.out_step));

  const Descriptors problem(batch, epilogue);
  std::vector<cublasLtMatmulHeuristicResult_t> results(count);
  int found = 0;
  const auto start = std::chrono::steady_clock::now();
  const cublasStatus_t status =
      cublasLtMatmulAlgoGetHeuristic(library_.get(), problem.operation.get(), problem.b.get(), problem.a.get(),
                                     problem.out.get(), problem.out.get(), preference, count, results.data(), &found);
  ++queue_.counts().heuristic_queries;
  queue_.counts().heuristic_microseconds += (std::chrono::steady_clock::now() - start) / std::chrono::microseconds(1);
  // An epilogue that does not go with the types or sizes, or a batch's steps, may also be called an invalid value.
  const bool is_plain = epilogue.kind == CUBLASLT_EPILOGUE_DEFAULT && batch.count == 1;
  if (declined(status) || (status == CUBLAS_STATUS_INVALID_VALUE && !is_plain)) return {};
  check_blas(status);
  std::vector<cublasLtMatmulAlgo_t> usable;
  for (int i = 0; i < found; ++i) {
    if (results[i].state == CUBLAS_STATUS_SUCCESS) usable.push_back(results[i].algo);
  }
  return usable;
}

}  // namespace nmt::device::cuda
