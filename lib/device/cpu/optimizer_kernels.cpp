// Kernels over the flat buffers of weights, gradients and moments.
#define HWY_TARGET_INCLUDE "device/cpu/optimizer_kernels.cpp"
#include "device/cpu/targets.h"

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

// Blocks are added in double, so that the sum of 200 million squares keeps its digits.
float sum_squares(const SumSquares& op, const Share& share) {
  constexpr int64_t block = 4096;
  const float* values = op.values.row<float>(0);
  double total = 0;
  for (int64_t first = share.begin; first < share.end; first += block) {
    Vec squares = zeros();
    for_vectors(first, std::min(first + block, share.end), [&](auto part) NMT_INLINE {
      const Vec x = part.get(values);
      squares = hn::MulAdd(x, x, squares);
    });
    total += sum_of(squares);
  }
  return static_cast<float>(total);
}

template <class T>
void adam_of(const AdamW& op, const Share& share) {
  const StepState& state = *op.state.row<StepState>(0);
  const auto unbias = [&](float beta) { return 1 / (1 - std::pow(double{beta}, state.adam_steps)); };
  const Vec step = splat(static_cast<float>(op.rate * unbias(op.beta1))),
            v_scale = splat(static_cast<float>(unbias(op.beta2)));
  const Vec factor = splat(state.gradient_factor), kept = splat(1 - op.rate * op.decay), epsilon = splat(op.epsilon);
  const Vec beta1 = splat(op.beta1), beta2 = splat(op.beta2), rest1 = splat(1 - op.beta1), rest2 = splat(1 - op.beta2);
  T* weights = op.weights.row<T>(0);
  float *master = op.master.row<float>(0), *m = op.m.row<float>(0), *v = op.v.row<float>(0);
  const float* gradient = op.gradient.row<float>(0);
  for_vectors(share.begin, share.end, [&](auto part) NMT_INLINE {
    const Vec g = part.get(gradient) * factor;
    const Vec new_m = hn::MulAdd(beta1, part.get(m), rest1 * g), new_v = hn::MulAdd(beta2, part.get(v), rest2 * g * g);
    const Vec weight = hn::NegMulAdd(step, new_m / (hn::Sqrt(new_v * v_scale) + epsilon), part.get(master) * kept);
    part.put(m, new_m);
    part.put(v, new_v);
    part.put(master, weight);
    part.put(weights, weight);
  });
}

template <class T>
void momentum_of(const Momentum& op, const Share& share) {
  const StepState& state = *op.state.row<StepState>(0);
  T* out = op.out.row<T>(0);
  if (state.skip != 0) return static_cast<void>(std::fill(out + share.begin, out + share.end, T{}));
  const Vec factor = splat(state.gradient_factor), beta = splat(op.beta);
  float* m = op.m.row<float>(0);
  const float* gradient = op.gradient.row<float>(0);
  for_vectors(share.begin, share.end, [&](auto part) NMT_INLINE {
    const Vec g = part.get(gradient) * factor, new_m = hn::MulAdd(beta, part.get(m), g);
    part.put(m, new_m);
    part.put(out, hn::MulAdd(beta, new_m, g));
  });
}

template <class T>
void blend_of(const Blend& op, const Share& share) {
  const float scale = op.squares ? std::pow(*op.squares.row<float>(0) + 1e-30F, op.power) : 1;
  const Vec of_a = splat(scale * op.of_a), of_b = splat(scale * op.of_b), diagonal = splat(scale * op.diagonal);
  for (int64_t r = share.begin; r < share.end; ++r) {
    T* out = op.out.row<T>(r);
    const T* b = op.b.row<T>(r);
    const float* a = op.a.row<float>(r);
    for_vectors(0, op.out.cols, [&](auto part) NMT_INLINE {
      Vec sum = of_a * part.get(a);
      if (r >= part.at && r < part.at + lanes) {
        sum += hn::IfThenElseZero(hn::Iota(Floats(), 0) == splat(static_cast<float>(r - part.at)), diagonal);
      }
      part.put(out, b ? hn::MulAdd(of_b, part.get(b), sum) : sum);
    });
  }
}

template <class T, class Direction>
void descend_along(const Descend& op, const Share& share, const Direction* direction) {
  const Vec rate = splat(op.rate), kept = splat(op.kept);
  T* weights = op.weights.row<T>(0);
  float* master = op.master.row<float>(0);
  for_vectors(share.begin, share.end, [&](auto part) NMT_INLINE {
    const Vec weight = hn::NegMulAdd(rate, part.get(direction), part.get(master) * kept);
    part.put(master, weight);
    part.put(weights, weight);
  });
}

template <class Direction>
void descend_of(const Descend& op, const Share& share) {
  NMT_FOR_TYPE(op.weights, descend_along, op, share, op.direction.row<Direction>(0));
}

void add_to(const Tensor& out, const Tensor& in) {
  for (int64_t r = 0; r < out.rows; ++r) {
    float* sums = out.row<float>(r);
    const float* values = in.row<float>(r);
    for_vectors(0, out.cols, [&](auto part) NMT_INLINE { part.put(sums, part.get(sums) + part.get(values)); });
  }
}

template <class T>
void difference_of(const Difference& op, const Share& share) {
  const Vec scale = splat(op.scale);
  for_vectors(share.begin, share.end, [&](auto part) NMT_INLINE {
    part.put(op.out.row<float>(0), (part.get(op.a.row<T>(0)) - part.get(op.b.row<float>(0))) * scale);
  });
}

// Calls body(index, cut) for each run, where cut(row) is that run of a row.
template <class Body>
void for_runs(const Runs& runs, const Body& body) {
  if (!runs.list) return body(0, [](const Tensor& row) { return row; });
  for (int64_t index = 0; index < runs.list.rows; ++index) {
    const int32_t* const run = runs.list.row<int32_t>(index);
    body(index, [run](const Tensor& row) { return row.col_range(run[0], run[1]); });
  }
}

void run(Context& context, const SumSquares& op) {
  const int tasks = context.flat_tasks(op.values.cols);
  float* const parts = context.partial_results().floats(tasks);
  for (int64_t r = 0; r < op.values.rows; ++r) {
    const SumSquares row{.values = op.values.row_range(r, 1)};
    context.for_flat(op.values.cols, [&](const Share& share) { parts[share.task] = sum_squares(row, share); });
    double total = 0;
    for (int task = 0; task < tasks; ++task) total += parts[task];
    op.total.row<float>(0)[r] = static_cast<float>(total);
  }
}

void run(Context& /*context*/, const JudgeUpdate& op) {
  float squares = 0, loss = 0;
  for (int64_t rank = 0; rank < op.totals.rows; ++rank) {
    squares += op.totals.row<float>(rank)[0];
    loss += op.totals.row<float>(rank)[1];
  }
  judge_update(*op.state.row<StepState>(0), op.rules, squares, loss);
}

void run(Context& context, const AdamW& op) {
  if (op.state.row<StepState>(0)->skip != 0) return;
  for_runs(op.runs, [&](int64_t /*index*/, const auto& cut) {
    AdamW part = op;
    for (Tensor* row : {&part.weights, &part.master, &part.m, &part.v, &part.gradient}) *row = cut(*row);
    context.for_flat(part.master.cols, [&](const Share& share) { NMT_FOR_TYPE(part.weights, adam_of, part, share); });
  });
}

void run(Context& context, const Momentum& op) {
  for_runs(op.runs, [&](int64_t index, const auto& cut) {
    const Momentum part{op.out.row_range(index, 1), cut(op.m), cut(op.gradient), op.state, op.beta};
    context.for_flat(part.m.cols, [&](const Share& share) { NMT_FOR_TYPE(part.out, momentum_of, part, share); });
  });
}

void run(Context& context, const Blend& op) {
  const int64_t side = op.out.cols;
  for (int64_t index = 0; index * side < op.out.rows; ++index) {
    Blend one = op;
    for (Tensor* stack : {&one.out, &one.a, &one.b}) {
      if (*stack) *stack = stack->row_range(index * side, side);
    }
    if (op.squares) one.squares = op.squares.view(index, 1, 1);
    context.for_shares(side, side, [&](const Share& share) { NMT_FOR_TYPE(one.out, blend_of, one, share); });
  }
}

void run(Context& context, const Descend& op) {
  if (op.state.row<StepState>(0)->skip != 0) return;
  for_runs(op.runs, [&](int64_t index, const auto& cut) {
    const Descend part{cut(op.weights), cut(op.master), op.direction.row_range(index, 1), op.state, op.rate, op.kept};
    context.for_flat(part.master.cols,
                     [&](const Share& share) { NMT_FOR_TYPE(part.direction, descend_of, part, share); });
  });
}

void run(Context& context, const Difference& op) {
  context.for_flat(op.out.cols, [&](const Share& share) { NMT_FOR_TYPE(op.a, difference_of, op, share); });
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
