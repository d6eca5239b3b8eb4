#include "device/cuda/matmul.h"

#include <fmt/format.h>

#include <utility>

#include "device/codes.h"
#include "device/cuda/kernels.h"
#include "device/gemm_columns.h"

namespace nmt::device::cuda {
namespace {

// cuBLASLt's fast kernels need every size that runs along memory to be a multiple of this.
constexpr int64_t fast_multiple = 8;

// The part of such a size that the fast kernels can take, or 0 if there is nothing to gain by cutting it.
int64_t aligned_part(const Tensor& tensor) {
  const bool gains = tensor.cols > 256 && tensor.cols % fast_multiple != 0 && tensor.stride % fast_multiple == 0;
  return gains ? tensor.cols / fast_multiple * fast_multiple : 0;
}

// What some columns of `a` contribute: rows of the result if it is transposed, and else terms of each sum.
Gemm part_of_a(Gemm op, int64_t first, int64_t count) {
  op.a = op.a.col_range(first, count);
  if (op.transpose_a) op.out = op.out.row_range(first, count);
  if (!op.transpose_a) op.b = op.transpose_b ? op.b.col_range(first, count) : op.b.row_range(first, count);
  return op;
}

}  // namespace

Gemm Multiplier::overwriting_zeros(Gemm op) {
  if (op.accumulate && queue_.backlog().take_over_zeros(op.out)) op.accumulate = false;
  return op;
}

void Multiplier::run(const Gemm& asked) {
  const Gemm op = overwriting_zeros(asked);
  if (op.relu_mask) {
    filled_masks_.erase(op.relu_mask.data);
    const auto kind = op.bias ? CUBLASLT_EPILOGUE_RELU_AUX_BIAS : CUBLASLT_EPILOGUE_RELU_AUX;
    const bool fuses = fusion.relu && queue_.gpu().takes(Path::relu_gradients);
    if (fuses && try_epilogue(op, {"gemm_relu", kind, op.bias, op.relu_mask})) {
      filled_masks_.insert(op.relu_mask.data);
      return;
    }
  }
  if (!run_in_aligned_parts(op)) run_whole(op);
}

// A vocabulary of any size thus runs at full speed, but for its last few subwords.
bool Multiplier::run_in_aligned_parts(const Gemm& op) {
  if (const int64_t part = aligned_part(op.out); part > 0) {
    run_whole(cols_of(op, 0, part));
    run_whole(cols_of(op, part, op.out.cols - part));
    return true;
  }
  const int64_t part = aligned_part(op.a);
  if (part == 0 || op.bias || op.relu) return false;
  // The few terms go first, so that it is only their small sum that is rounded twice.
  run_whole(part_of_a(op, part, op.a.cols - part));
  Gemm most = part_of_a(op, 0, part);
  most.accumulate = op.accumulate || !op.transpose_a;
  run_whole(most);
  return true;
}

void Multiplier::run_whole(const Gemm& op) {
  const bool has_epilogue = op.bias || op.relu;
  const auto kind = !op.relu ? CUBLASLT_EPILOGUE_BIAS : op.bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
  const bool fuses = has_epilogue && queue_.gpu().takes(Path::epilogues);
  if (fuses && try_epilogue(op, {op.relu ? "gemm_relu" : "gemm", kind, op.bias})) return;
  if (blas_.try_run({op})) {
    if (has_epilogue) run_epilogue(queue_, op);
    return;
  }
  ++queue_.counts().declined_gemms;
  if (warn_ != nullptr && flops_of(op) > 1e8) {
    const std::string text = fmt::format(
        "cuBLASLt has no {} GEMM for {} x {} outputs on this GPU, so a far slower kernel is used; use sizes that are "
        "multiples of 8",
        name_of(op.a.type), op.out.rows, op.out.cols);
    std::exchange(warn_, nullptr)(slow_gemm, text);
  }
  run_plain_gemm(queue_, op);
}

void Multiplier::run(const GemmBatch& batch) {
  if (batch.count == 1) return run(batch.first);
  if (blas_.try_run(batch)) return;
  ++queue_.counts().declined_gemms;
  for (int32_t i = 0; i < batch.count; ++i) run(batch.at(i));
}

// Neither gradient epilogue is asked for with a depth of 1, which NVIDIA's own bindings refuse.
void Multiplier::run(const ProjectionBackward& op) {
  BiasBackward rest = op.bias;
  if (op.incoming.out) {
    const bool has_mask = filled_masks_.erase(op.relu_mask.data) > 0 && rest.scale == 1 && depth_of(op.incoming) > 1;
    if (has_mask && try_epilogue(op.incoming, {"gemm_relu_gradient", CUBLASLT_EPILOGUE_DRELU, {}, op.relu_mask})) {
      rest.activated = {};
    } else {
      run(op.incoming);
    }
  }
  const Gemm weights = overwriting_zeros(op.weights);
  if (!rest.activated && !rest.d_bias) return run(weights);
  const bool fuses = fusion.bias && queue_.gpu().takes(Path::bias_gradients);
  if (fuses && !rest.activated && depth_of(weights) > 1 && aligned_part(weights.a) == 0) {
    // The epilogue sets its vector, where we must add to ours.
    const Tensor sums = queue_.backlog().take_room(1, rest.d_bias.cols);
    if (try_epilogue(weights, {"gemm_bias_gradient", CUBLASLT_EPILOGUE_BGRADB, sums})) {
      return queue_.backlog().add_rows(rest.d_bias, sums);
    }
  }
  cuda::run(queue_, rest);
  run(weights);
}

bool Multiplier::try_epilogue(const Gemm& op, const Epilogue& epilogue) {
  if (blas_.try_run({op}, epilogue)) return true;
  ++queue_.counts().declined_epilogues;
  return false;
}

}  // namespace nmt::device::cuda
