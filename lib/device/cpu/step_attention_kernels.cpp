// Attention in a decoding step, where few queries share their keys.
// Reading the keys and values takes most of the time, so they are read where they lie, and those of the next queries
// are fetched meanwhile.
#define HWY_TARGET_INCLUDE "device/cpu/step_attention_kernels.cpp"
#include "device/cpu/targets.h"

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

// Lane i of the result is the sum of the lanes of sums[i].
HWY_INLINE Vec sum_each(Vec (&sums)[lanes]) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 16
  for (int64_t i = 0; i < lanes - 1; ++i) {
    const Vec low = sums[2 * i % lanes], high = sums[(2 * i + 1) % lanes];
    sums[i] = hn::ConcatEven(Floats(), high, low) + hn::ConcatOdd(Floats(), high, low);
  }
#endif
  return sums[std::max<int64_t>(lanes - 2, 0)];
}

template <class T>
class Attender {
 public:
  static constexpr int most_queries = lanes < 4 ? 1 : 4;

  // `op.history` and `op.positions` are not read. The bias is that of a query at the last of its keys.
  HWY_INLINE Attender(const AttentionStep& op, int64_t most_keys, Scratch& scratch)
      : op_(op),
        width_(op.q.cols / op.heads),
        most_keys_(most_keys),
        pitch_(round_up(most_keys, lanes) + lanes),
        scale_(op.scoring.scaled ? 1 / std::sqrt(static_cast<float>(width_)) : 1) {
    constexpr int64_t pointer_floats = 4 * sizeof(T*) / sizeof(float);
    weights_ = scratch.floats((most_queries + op.heads + pointer_floats) * pitch_ + 1);
    bias_ = weights_ + most_queries * pitch_;
    k_ = reinterpret_cast<const T**>(weights_ + round_up((most_queries + op.heads) * pitch_, 2));
    v_ = k_ + pitch_;
    std::fill_n(bias_, op.heads * pitch_, 0.0F);
    const Tensor& bias = op.scoring.bias;
    for (int64_t key = 0; bias && key < most_keys; ++key) {
      const float* const row = bias.row<float>(bias_row(key + 1 - most_keys, bias.rows));
      for (int64_t head = 0; head < op.heads; ++head) bias_[head * pitch_ + key] = row[head];
    }
  }

  // Names the rows of the keys and values that the next queries attend to.
  template <class Row>
  HWY_INLINE void use_rows(int64_t count, const Row& row_of) {
    keys_ = count;
    for (int64_t key = 0; key < count; ++key) k_[key] = op_.k.row<T>(row_of(key)), v_[key] = op_.v.row<T>(row_of(key));
    std::fill(k_ + count, k_ + round_up(count, lanes), k_[count - 1]);
    ahead_ = ahead_end_ = v_ + pitch_;
    ahead_col_ = 0;
  }
  HWY_INLINE void fetch_meanwhile(int64_t row) {
    *ahead_end_++ = op_.k.row<T>(row);
    *ahead_end_++ = op_.v.row<T>(row);
  }

  // For the queries from `first` on, of which there are `count`, and at most `queries`.
  template <int queries>
  HWY_NOINLINE void attend(int64_t first, int64_t count, const Tensor& log_sums) {
    int64_t rows[queries];
    for (int i = 0; i < queries; ++i) rows[i] = first + std::min<int64_t>(i, count - 1);
    for (int64_t head = 0; head < op_.heads; ++head) {
      score(rows, head);
      Vec inverses[queries];
      for (int i = 0; i < queries; ++i) {
        const auto [most, total] = weigh(weights_ + i * pitch_, bias_ + head * pitch_ + most_keys_ - keys_, keys_);
        inverses[i] = splat(1 / total);
        if (log_sums) log_sums.row<float>(rows[i])[head] = most + std::log(total);
      }
      int64_t at = head * width_;
      const int64_t end = at + width_;
      for (; at + 2 * lanes <= end; at += 2 * lanes) mix(rows, inverses, Whole{at}, Whole{at + lanes});
      for_vectors(at, end, [&](auto part) NMT_INLINE { mix(rows, inverses, part, part); });
    }
  }

 private:
  template <int queries>
  HWY_INLINE void score(const int64_t (&rows)[queries], int64_t head) {
    constexpr int64_t block = lanes / queries;
    for (int64_t first = 0; first < keys_; first += block) {
      const T* const* const k = k_ + first;
      Vec sums[lanes];
#pragma GCC unroll 16
      for (Vec& sum : sums) sum = zeros();
      for_vectors(head * width_, (head + 1) * width_, [&](auto part) NMT_INLINE {
#pragma GCC unroll 16
        for (int64_t i = 0; i < lanes; ++i)
          sums[i] = hn::MulAdd(part.get(op_.q.row<T>(rows[i / block])), part.get(k[i % block]), sums[i]);
      });
      float scores[lanes];
      store(scores, sum_each(sums));
#pragma GCC unroll 4
      for (int i = 0; i < queries; ++i)
        std::memcpy(weights_ + i * pitch_ + first, scores + i * block, sizeof scores / queries);
    }
  }

  // Turns products into powers. Returns the largest score, and the sum of the powers.
  HWY_INLINE std::pair<float, float> weigh(float* weights, const float* bias, int64_t count) const {
    Vec most = splat(minus_infinity), total = zeros();
    for (int64_t at = 0; at < count; at += lanes) {
      const Vec scores = hn::MulAdd(load(weights + at), splat(scale_), load(bias + at));
      store(weights + at, scores);
      most = hn::Max(most, Tail{at, std::min(lanes, count - at)}.inside(scores, most));
    }
    most = hn::MaxOfLanes(Floats(), most);
    for (int64_t at = 0; at < count; at += lanes) {
      const Vec power = Tail{at, std::min(lanes, count - at)}.inside(exponential(load(weights + at) - most), zeros());
      store(weights + at, power);
      total += power;
    }
    return {hn::GetLane(most), sum_of(total)};
  }

  // Two vectors of columns of the result.
  template <int queries, class Part>
  HWY_INLINE void mix(const int64_t (&rows)[queries], const Vec (&inverses)[queries], Part left, Part right) {
    Vec sums[queries][2];
#pragma GCC unroll 4
    for (int i = 0; i < queries; ++i) sums[i][0] = sums[i][1] = zeros();
    const T** ahead = ahead_;
    int64_t ahead_col = ahead_col_;
    for (int64_t key = 0; key < keys_; ++key) {
      for (size_t bytes = 0; bytes < 2 * lanes * sizeof(T) && ahead != ahead_end_; bytes += 64) {
        __builtin_prefetch(ahead[0] + ahead_col, 0, 2);
        __builtin_prefetch(ahead[1] + ahead_col, 0, 2);
        ahead_col += 64 / sizeof(T);
        if (ahead_col >= op_.k.cols) ahead_col = 0, ahead += 2;
      }
      const T* const v = v_[key];
      const Vec first = left.get(v), second = right.get(v);
#pragma GCC unroll 4
      for (int i = 0; i < queries; ++i) {
        const Vec weight = splat(weights_[i * pitch_ + key]);
        sums[i][0] = hn::MulAdd(weight, first, sums[i][0]);
        sums[i][1] = hn::MulAdd(weight, second, sums[i][1]);
      }
    }
    ahead_ = ahead, ahead_col_ = ahead_col;
#pragma GCC unroll 4
    for (int i = 0; i < queries; ++i) {
      left.put(op_.out.row<T>(rows[i]), sums[i][0] * inverses[i]);
      right.put(op_.out.row<T>(rows[i]), sums[i][1] * inverses[i]);
    }
  }

  const AttentionStep op_;
  const int64_t width_, most_keys_, pitch_;
  const float scale_;
  float *weights_, *bias_;
  const T **k_, **v_;
  const T **ahead_ = nullptr, **ahead_end_ = nullptr;  // a key and a value of each row that is still to be fetched
  int64_t keys_ = 0, ahead_col_ = 0;
};

template <class T>
void attention_step_of(const AttentionStep& op, const Share& share) {
  const auto steps_of = [&](int64_t r) { return *op.positions.row<int32_t>(r) + 1; };
  Attender<T> attender(op, op.history.cols, share.scratch);
  for (int64_t r = share.begin; r < share.end; ++r) {
    const int64_t following = std::min(r + 1, share.end - 1), steps = steps_of(r);
    const int32_t *history = op.history.row<int32_t>(r), *next = op.history.row<int32_t>(following);
    attender.use_rows(steps, [&](int64_t step) { return history[step]; });
    // Hypotheses share their beginnings.
    for (int64_t step = 0; step < steps_of(following); ++step) {
      if (step >= steps || next[step] != history[step]) attender.fetch_meanwhile(next[step]);
    }
    attender.template attend<1>(r, 1, {});
  }
}

template <class T>
void attend_in_place_of(const Attention& op, const Share& share) {
  constexpr int most = Attender<T>::most_queries;
  const auto* const spans = static_cast<const AttentionSpan*>(op.spans.data);
  Attender<T> attender({op.out, op.q, op.k, op.v, {}, {}, op.heads, op.scoring}, op.most_keys, share.scratch);
  for (int64_t index = share.begin; index < share.end; ++index) {
    const AttentionSpan span = spans[index], next = index + 1 < share.end ? spans[index + 1] : AttentionSpan{};
    attender.use_rows(span.keys, [&](int64_t key) { return span.first_key + key; });
    for (int64_t key = 0; key < next.keys; ++key) attender.fetch_meanwhile(next.first_key + key);
    for (int64_t done = 0; done < span.queries; done += most) {
      const int64_t first = span.first_query + done, count = span.queries - done;
      count == 1 ? attender.template attend<1>(first, count, op.log_sums)
                 : attender.template attend<most>(first, count, op.log_sums);
    }
  }
}

void run(Context& context, const AttentionStep& op) {
  context.for_shares(op.q.rows, op.history.cols * op.q.cols,
                     [&](const Share& share) { NMT_FOR_TYPE(op.q, attention_step_of, op, share); });
}

void attend_in_place(Context& context, const Attention& op) {
  context.for_shares(op.spans.rows, op.most_keys * op.q.cols,
                     [&](const Share& share) { NMT_FOR_TYPE(op.q, attend_in_place_of, op, share); });
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
