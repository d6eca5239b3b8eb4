#include "device/cpu/gemm/matmul_cache.h"

#include <array>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>

#include "device/cpu/context.h"

// Declared here because omp.h belongs to one compiler, and the lint uses another.
extern "C" void omp_set_num_threads(int count);

namespace nmt::device::cpu {
namespace {

using Shape = std::array<int64_t, 7>;

Shape shape_of(const Gemm& op) {
  const int64_t flags = int{op.transpose_a} | int{op.transpose_b} << 1 | int{op.accumulate} << 2 | int{op.relu} << 3 |
                        int{static_cast<bool>(op.bias)} << 4 | static_cast<int>(op.a.type) << 5 |
                        static_cast<int>(op.out.type) << 7;
  return {op.out.rows, op.out.cols, op.a.size(), op.out.stride, op.a.stride, op.b.stride, flags};
}

dnnl::memory::desc describe(const Tensor& tensor, bool transposed = false) {
  const auto type = tensor.type == DType::f32 ? dnnl::memory::data_type::f32 : dnnl::memory::data_type::bf16;
  // The stride of a single row means nothing, and oneDNN has its fastest code for dense matrices.
  const int64_t stride = tensor.rows == 1 ? tensor.cols : tensor.stride;
  using Dims = dnnl::memory::dims;
  if (transposed) return {Dims{tensor.cols, tensor.rows}, type, Dims{1, stride}};
  return {Dims{tensor.rows, tensor.cols}, type, Dims{stride, 1}};
}

dnnl::matmul::primitive_desc plan_matmul(const Gemm& op, const dnnl::engine& engine) {
  dnnl::post_ops after;
  if (op.accumulate) after.append_sum(1.0F);
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  const auto a = describe(op.a, op.transpose_a), b = describe(op.b, op.transpose_b), out = describe(op.out);
  const auto bias = op.bias ? describe(op.bias) : dnnl::memory::desc();
#if DNNL_VERSION_MAJOR >= 3
  if (op.relu) after.append_eltwise(dnnl::algorithm::eltwise_relu, 0.0F, 0.0F);
  attributes.set_post_ops(after);
  return {engine, a, b, bias, out, attributes};
#else
  if (op.relu) after.append_eltwise(1.0F, dnnl::algorithm::eltwise_relu, 0.0F, 0.0F);
  attributes.set_post_ops(after);
  return {dnnl::matmul::desc(a, b, bias, out), attributes, engine};
#endif
}

// A primitive with its argument objects, which are pointed at new data for each call.
class Matmul {
 public:
  Matmul(const Gemm& op, const dnnl::engine& engine) {
    require_spare_memory(32 << 20);  // oneDNN's code generator does not check its allocations.
    const auto plan = plan_matmul(op, engine);
    primitive_ = dnnl::matmul(plan);
    scratch_floats_ = static_cast<int64_t>(plan.scratchpad_desc().get_size()) / 4 + 1;
    const std::array<std::pair<int, dnnl::memory::desc>, 5> kinds{{{DNNL_ARG_DST, plan.dst_desc()},
                                                                   {DNNL_ARG_SRC, plan.src_desc()},
                                                                   {DNNL_ARG_WEIGHTS, plan.weights_desc()},
                                                                   {DNNL_ARG_SCRATCHPAD, plan.scratchpad_desc()},
                                                                   {DNNL_ARG_BIAS, plan.bias_desc()}}};
    for (size_t i = 0; i < kinds.size(); ++i) {
      memories_[i] = dnnl::memory(kinds[i].second, engine, nullptr);
      arguments_[i] = {kinds[i].first, memories_[i].get()};
    }
  }

  void run(const Gemm& op, Scratch& scratch, const dnnl::stream& stream) {
    const std::array<void*, 5> data{op.out.data, op.a.data, op.b.data, scratch.floats(scratch_floats_), op.bias.data};
    const int count = op.bias ? 5 : 4;
    for (int i = 0; i < count; ++i) memories_[i].set_data_handle(data[i]);
    dnnl::error::wrap_c_api(dnnl_primitive_execute(primitive_.get(), stream.get(), count, arguments_.data()),
                            "oneDNN could not multiply two matrices");
  }

 private:
  dnnl::matmul primitive_;
  int64_t scratch_floats_;
  std::array<dnnl::memory, 5> memories_;
  std::array<dnnl_exec_arg_t, 5> arguments_;
};

}  // namespace

struct MatmulCache::State {
  // Threads share the compiled code, through oneDNN's own cache, but not the argument objects.
  struct PerThread {
    Scratch scratch;
    dnnl::stream stream;
    std::map<Shape, Matmul> matmuls;
  };
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  std::vector<PerThread> threads;
};

MatmulCache::MatmulCache(int threads) : state_(std::make_unique<State>()) {
  state_->threads.resize(threads);
  for (State::PerThread& thread : state_->threads) thread.stream = dnnl::stream(state_->engine);
}

MatmulCache::~MatmulCache() = default;

void MatmulCache::multiply(const Gemm& op, int thread) {
  // oneDNN fits a primitive to the OpenMP thread count of the thread that makes or runs it, which may be any caller's.
  omp_set_num_threads(1);
  State::PerThread& own = state_->threads[thread];
  own.matmuls.try_emplace(shape_of(op), op, state_->engine).first->second.run(op, own.scratch, own.stream);
}

}  // namespace nmt::device::cpu
