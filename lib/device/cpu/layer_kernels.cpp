// What lies between the GEMMs of a layer: bias, dropout, residual and norm, and their gradients.
#define HWY_TARGET_INCLUDE "device/cpu/layer_kernels.cpp"
#include "device/cpu/targets.h"

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

// Rows are taken a few at a time, so that one row's chain of sums and square root overlaps the next one's.
constexpr int64_t row_group = 4;

template <class T>
void add_norm_of(const AddNorm& op, const Share& share) {
  const Dropper dropper(op.dropout);
  const int64_t width = op.sum.cols;
  const float per_column = 1.0F / static_cast<float>(width);
  const T *bias = op.bias.row<T>(0), *gain = op.gain.row<T>(0), *shift = op.shift.row<T>(0);
  for (int64_t first = share.begin; first < share.end; first += row_group) {
    const int64_t last = std::min(first + row_group, share.end);
    for (int64_t r = first; r < last; ++r) {
      T* sum = op.sum.row<T>(r);
      const T *branch = op.branch.row<T>(r), *residual = op.residual.row<T>(r);
      const uint32_t key = dropper.row(r);
      Vec total = zeros();
      for_vectors(0, width, [&](auto part) NMT_INLINE {
        const Vec added = dropper.apply(bias ? part.get(branch) + part.get(bias) : part.get(branch), key, part.at);
        part.put(sum, residual ? added + part.get(residual) : added);
        total += part.get(sum);
      });
      op.statistics.row<float>(r)[0] = op.centred ? sum_of(total) * per_column : 0;
    }
    for (int64_t r = first; r < last; ++r) {
      const T* sum = op.sum.row<T>(r);
      float* statistics = op.statistics.row<float>(r);
      const Vec mean = splat(statistics[0]);
      Vec squares = zeros();
      for_vectors(0, width, [&](auto part) NMT_INLINE {
        const Vec centred = part.inside(part.get(sum) - mean, zeros());
        squares = hn::MulAdd(centred, centred, squares);
      });
      statistics[1] = 1 / std::sqrt(sum_of(squares) * per_column + op.epsilon);
    }
    for (int64_t r = first; r < last; ++r) {
      const T* sum = op.sum.row<T>(r);
      T* normed = op.normed.row<T>(r);
      const Vec mean = splat(op.statistics.row<float>(r)[0]), inverse = splat(op.statistics.row<float>(r)[1]);
      for_vectors(0, width, [&](auto part) NMT_INLINE {
        part.put(normed,
                 hn::MulAdd((part.get(sum) - mean) * inverse, part.get(gain), shift ? part.get(shift) : zeros()));
      });
    }
  }
}

// With u the normalised sum and g = gain d_normed: d_sum = (g - mean(g) - u mean(g u)) / deviation.
// An RMS norm lacks the term mean(g).
// `sums` holds this task's d_gain, d_shift and d_bias, each padded to `pitch`.
template <class T>
void add_norm_backward_of(const AddNormBackward& op, const Share& share, float* sums, int64_t pitch) {
  const Dropper dropper(op.dropout);
  const int64_t width = op.sum.cols;
  const bool carried_is_normed = op.carried_is_normed;
  const float per_column = 1.0F / static_cast<float>(width);
  float *d_gain = sums, *d_shift = sums + pitch, *d_bias = sums + 2 * pitch;
  float* const kept = share.scratch.floats(2 * row_group * pitch);
  const T* gain = op.gain.row<T>(0);
  for (int64_t first = share.begin; first < share.end; first += row_group) {
    const int64_t count = std::min(row_group, share.end - first);
    float mean_g[row_group], mean_gu[row_group];
    for (int64_t i = 0; i < count; ++i) {
      const int64_t r = first + i;
      const T *sum = op.sum.row<T>(r), *d_normed = op.d_normed.row<T>(r), *d_carried = op.d_carried.row<T>(r);
      float *kept_u = kept + 2 * i * pitch, *kept_g = kept_u + pitch;
      const Vec mean = splat(op.statistics.row<float>(r)[0]), inverse = splat(op.statistics.row<float>(r)[1]);
      Vec total_g = zeros(), total_gu = zeros();
      for_vectors(0, width, [&](auto part) NMT_INLINE {
        const Whole padded{part.at};
        const Vec d = carried_is_normed ? part.get(d_normed) + part.get(d_carried) : part.get(d_normed);
        const Vec u = (part.get(sum) - mean) * inverse, g = d * part.get(gain);
        padded.put(d_gain, hn::MulAdd(d, u, padded.get(d_gain)));
        padded.put(d_shift, d + padded.get(d_shift));
        padded.put(kept_u, u);
        padded.put(kept_g, g);
        total_g += g;
        total_gu = hn::MulAdd(g, u, total_gu);
      });
      mean_g[i] = op.centred ? sum_of(total_g) * per_column : 0;
      mean_gu[i] = sum_of(total_gu) * per_column;
    }
    for (int64_t i = 0; i < count; ++i) {
      const int64_t r = first + i;
      T *d_branch = op.d_normed.row<T>(r), *d_carried = op.d_carried.row<T>(r);
      const float *kept_u = kept + 2 * i * pitch, *kept_g = kept_u + pitch;
      const Vec inverse = splat(op.statistics.row<float>(r)[1]), offset = splat(mean_g[i]), slope = splat(mean_gu[i]);
      const uint32_t key = dropper.row(r);
      for_vectors(0, width, [&](auto part) NMT_INLINE {
        const Whole padded{part.at};
        Vec d_sum = hn::NegMulAdd(padded.get(kept_u), slope, padded.get(kept_g) - offset) * inverse;
        if (!carried_is_normed) d_sum += part.get(d_carried);
        const Vec dropped = dropper.apply(d_sum, key, part.at);
        part.put(d_carried, d_sum);
        part.put(d_branch, dropped);
        padded.put(d_bias, dropped + padded.get(d_bias));
      });
    }
  }
}

template <class T>
void apply_dropout_of(const ApplyDropout& op, const Share& share) {
  const Vec scale = splat(op.scale);
  const Dropper dropper(op.dropout);
  for (int64_t r = share.begin; r < share.end; ++r) {
    T* values = op.values.row<T>(r);
    const uint32_t key = dropper.row(r);
    for_vectors(0, op.values.cols,
                [&](auto part) NMT_INLINE { part.put(values, dropper.apply(part.get(values) * scale, key, part.at)); });
  }
}

template <class T>
void bias_backward_of(const BiasBackward& op, const Share& share, float* sums) {
  const Vec scale = splat(op.scale);
  for (int64_t r = share.begin; r < share.end; ++r) {
    T* d_out = op.d_out.row<T>(r);
    const T* activated = op.activated.row<T>(r);
    for_vectors(0, op.d_out.cols, [&](auto part) NMT_INLINE {
      Vec d = part.get(d_out);
      if (activated) {
        d = hn::IfThenElseZero(part.get(activated) > zeros(), d * scale);
        part.put(d_out, d);
      }
      store(sums + part.at, d + load(sums + part.at));
    });
  }
}

// out += the rows of `parts`, whose length is padded to whole vectors.
void add_rows(const Tensor& out, const Tensor& parts) {
  float* total = out.row<float>(0);
  for_vectors(0, out.cols, [&](auto part) NMT_INLINE {
    Vec sum = zeros();
    for (int64_t r = 0; r < parts.rows; ++r) sum += load(parts.row<float>(r) + part.at);
    part.put(total, sum + part.get(total));
  });
}

// Runs body(share, sums, pitch) over the rows of `input`. It adds column sums to its own zeroed `sums`, one run of
// `pitch` values for each of `totals`, and these are then added to the totals in task order.
template <class Body>
void sum_columns(Context& context, const Tensor& input, std::initializer_list<Tensor> totals, const Body& body) {
  const int64_t pitch = round_up(input.cols, 16), width = pitch * std::ssize(totals);
  const int tasks = context.tasks_for(input.rows, input.cols);
  const Tensor sums = Tensor::dense(context.partial_results().floats(tasks * width), DType::f32, tasks, width);
  context.for_shares(input.rows, input.cols, [&](const Share& share) {
    std::fill_n(sums.row<float>(share.task), width, 0.0F);
    body(share, sums.row<float>(share.task), pitch);
  });
  int64_t first = 0;
  for (const Tensor& total : totals) {
    if (total) add_rows(total, sums.col_range(first, pitch));
    first += pitch;
  }
}

void run(Context& context, const AddNorm& op) {
  context.for_shares(op.sum.rows, op.sum.cols,
                     [&](const Share& share) { NMT_FOR_TYPE(op.sum, add_norm_of, op, share); });
}

void run(Context& context, const AddNormBackward& op) {
  sum_columns(context, op.sum, {op.d_gain, op.d_shift, op.d_bias}, [&](const Share& share, float* sums, int64_t pitch) {
    NMT_FOR_TYPE(op.sum, add_norm_backward_of, op, share, sums, pitch);
  });
}

void run(Context& context, const ApplyDropout& op) {
  context.for_shares(op.values.rows, op.values.cols,
                     [&](const Share& share) { NMT_FOR_TYPE(op.values, apply_dropout_of, op, share); });
}

void run(Context& context, const BiasBackward& op) {
  sum_columns(context, op.d_out, {op.d_bias}, [&](const Share& share, float* sums, int64_t /*pitch*/) {
    NMT_FOR_TYPE(op.d_out, bias_backward_of, op, share, sums);
  });
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
