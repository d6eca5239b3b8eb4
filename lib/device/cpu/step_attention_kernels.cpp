// Attention in a decoding step, where few queries share their keys.
// Reading the keys and values takes most of the time. So they are read where they lie, the values are fetched while the
// keys are read, and the next queries' keys while the values are.
#define HWY_TARGET_INCLUDE "device/cpu/step_attention_kernels.cpp"
#include "device/cpu/targets.h"

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

// Lane i of the result is the sum of the lanes of sums[i].
HWY_INLINE Vec sum_each(Vec (&sums)[lanes]) {
#if HWY_TARGET == HWY_AVX2  // where a shuffle is slow if it crosses the middle
#pragma GCC unroll 6
  for (int64_t i = 0; i < 6; ++i) {
    const __m256 low = sums[2 * i % lanes].raw, high = sums[(2 * i + 1) % lanes].raw;
    sums[i] = Vec{_mm256_shuffle_ps(low, high, 0x88)} + Vec{_mm256_shuffle_ps(low, high, 0xDD)};
  }
  sums[6] = hn::ConcatUpperLower(Floats(), sums[5], sums[4]) + hn::ConcatLowerUpper(Floats(), sums[5], sums[4]);
#elif HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 16
  for (int64_t i = 0; i < lanes - 1; ++i) {
    const Vec low = sums[2 * i % lanes], high = sums[(2 * i + 1) % lanes];
    sums[i] = hn::ConcatEven(Floats(), high, low) + hn::ConcatOdd(Floats(), high, low);
  }
#endif
  return sums[std::max<int64_t>(lanes - 2, 0)];
}

// To the nearest, in the upper half of each word.
HWY_INLINE WordVec round_to_bf16(Vec v) {
  const WordVec bits = hn::BitCast(Words(), v);
  return bits + splat_word(0x7FFF) + hn::And(hn::ShiftRight<16>(bits), splat_word(1));
}

// Two vectors of a row, from some column on. Those of bf16 hold the even and the odd columns, which takes no shuffle.
template <bool is_second>
struct OfPair {
  int64_t at;

  template <class T>
  HWY_INLINE Vec get(const T* row) const {
    if constexpr (std::is_same_v<T, Bf16>) {
      const WordVec words = hn::LoadU(Words(), reinterpret_cast<const uint32_t*>(row + at));
      return hn::BitCast(Floats(), is_second ? hn::And(words, splat_word(0xFFFF0000)) : hn::ShiftLeft<16>(words));
    } else {
      return load(row + at + (is_second ? lanes : 0));
    }
  }
};

template <class T>
HWY_INLINE void store_pair(T* to, Vec first, Vec second) {
  if constexpr (std::is_same_v<T, Bf16>) {
    const WordVec words =
        hn::OrAnd(hn::ShiftRight<16>(round_to_bf16(first)), round_to_bf16(second), splat_word(0xFFFF0000));
    hn::StoreU(words, Words(), reinterpret_cast<uint32_t*>(to));
  } else {
    store(to, first), store(to + lanes, second);
  }
}

// Fetches a list of rows in order, a little at a time. It is called for no more bytes than they have.
struct Fetcher {
  const char* const* row;
  int64_t row_bytes, at = 0;

  template <int64_t bytes>
  HWY_INLINE void fetch() {
#pragma GCC unroll 16
    for (int64_t line = 0; line < bytes; line += 64) __builtin_prefetch(*row + at + line, 0, 2);
    if ((at += bytes) >= row_bytes) at = 0, ++row;
  }
};

template <class T>
class Attender {
 public:
  static constexpr int most_queries = lanes < 4 ? 1 : lanes < 16 ? 2 : 4;

  // `op.history` and `op.positions` are not read. The bias is that of a query at the last of its keys.
  HWY_INLINE Attender(const AttentionStep& op, int64_t most_keys, Scratch& scratch)
      : op_(op),
        width_(op.q.cols / op.heads),
        most_keys_(most_keys),
        pitch_(round_up(most_keys, lanes) + 2 * lanes),
        scale_(op.scoring.scaled ? 1 / std::sqrt(static_cast<float>(width_)) : 1) {
    constexpr int64_t pointer_floats = 3 * sizeof(T*) / sizeof(float);
    const int64_t table = op.heads * pitch_;
    weights_ = scratch.floats((most_queries + 1) * table + pointer_floats * pitch_ + 1);
    bias_ = weights_ + most_queries * table;
    k_ = reinterpret_cast<const T**>(weights_ + round_up((most_queries + 1) * table, 2));
    v_ = k_ + pitch_, next_k_ = v_ + pitch_;
    std::fill_n(bias_, table, 0.0F);
    const Tensor& bias = op.scoring.bias;
    for (int64_t key = 0; bias && key < most_keys; ++key) {
      const float* const row = bias.row<float>(bias_row(key + 1 - most_keys, bias.rows));
      for (int64_t head = 0; head < op.heads; ++head) bias_[head * pitch_ + key] = row[head];
    }
  }

  // Names the rows of the keys and values that these queries attend to, and then those of the next ones.
  template <class Row, class NextRow>
  HWY_INLINE void use_rows(int64_t count, const Row& row_of, int64_t next_count, const NextRow& next_row_of) {
    keys_ = count;
    for (int64_t key = 0; key <= round_up(count, lanes); ++key) {
      const int64_t row = row_of(std::min(key, count - 1));
      k_[key] = op_.k.row<T>(row), v_[key] = op_.v.row<T>(row);
      next_k_[key] = op_.k.row<T>(next_row_of(std::min(key, next_count - 1)));
    }
  }

  // For the queries from `first` on, of which there are `count`, and at most `queries`.
  template <int queries>
  HWY_NOINLINE void attend(int64_t first, int64_t count, const Tensor& log_sums) {
    int64_t rows[queries];
    for (int i = 0; i < queries; ++i) rows[i] = first + std::min<int64_t>(i, count - 1);
    Fetcher fetcher = fetcher_of(v_);
    for (int64_t head = 0; head < op_.heads; ++head) score(rows, head, fetcher);
    fetcher = fetcher_of(next_k_);
    for (int64_t head = 0; head < op_.heads; ++head) {
      Vec inverses[queries];
      for (int i = 0; i < queries; ++i) {
        const auto [most, total] = weigh(weights_of(head, i), bias_ + head * pitch_ + most_keys_ - keys_, keys_);
        inverses[i] = splat(1 / total);
        if (log_sums) log_sums.row<float>(rows[i])[head] = most + std::log(total);
      }
      int64_t at = head * width_;
      const int64_t end = at + width_;
      for (; at + 4 * lanes <= end; at += 4 * lanes) mix_pairs<queries, 2>(rows, head, inverses, at, fetcher);
      for (; at + 2 * lanes <= end; at += 2 * lanes) mix_pairs<queries, 1>(rows, head, inverses, at, fetcher);
      for_vectors(at, end, [&](auto part) NMT_INLINE {
        for (int i = 0; i < queries; ++i) {
          Vec sum = zeros();
          for (int64_t key = 0; key < keys_; ++key)
            sum = hn::MulAdd(splat(weights_of(head, i)[key]), part.get(v_[key]), sum);
          part.put(op_.out.row<T>(rows[i]), sum * inverses[i]);
        }
      });
    }
  }

 private:
  static constexpr int64_t pair_bytes = 2 * lanes * sizeof(T);

  HWY_INLINE float* weights_of(int64_t head, int query) const {
    return weights_ + (head * most_queries + query) * pitch_;
  }
  HWY_INLINE Fetcher fetcher_of(const T** rows) const {
    return {reinterpret_cast<const char* const*>(rows), op_.k.cols * int64_t{sizeof(T)}};
  }

  template <int queries>
  HWY_INLINE void score(const int64_t (&rows)[queries], int64_t head, Fetcher& fetcher) {
    constexpr int64_t block = lanes / queries;
    for (int64_t first = 0; first < keys_; first += block) {
      const T* const* const k = k_ + first;
      Vec sums[lanes];
#pragma GCC unroll 16
      for (Vec& sum : sums) sum = zeros();
      const auto add = [&](auto... parts) NMT_INLINE {
#pragma GCC unroll 16
        for (int64_t i = 0; i < lanes; ++i) {
          const int64_t key = i / queries, query = i % queries;
          Vec& sum = sums[query * block + key];
          ((sum = hn::MulAdd(parts.get(op_.q.row<T>(rows[query])), parts.get(k[key]), sum)), ...);
        }
      };
      int64_t at = head * width_;
      const int64_t end = at + width_;
      for (; at + 2 * lanes <= end; at += 2 * lanes) {
        fetcher.fetch<block * pair_bytes>();
        add(OfPair<false>{at}, OfPair<true>{at});
      }
      for_vectors(at, end, add);
      float scores[lanes];
      store(scores, sum_each(sums));
#pragma GCC unroll 4
      for (int i = 0; i < queries; ++i)
        std::memcpy(weights_of(head, i) + first, scores + i * block, sizeof scores / queries);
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

  // Some pairs of vectors of the result, from the column `at` on.
  template <int queries, int pairs>
  HWY_INLINE void mix_pairs(const int64_t (&rows)[queries], int64_t head, const Vec (&inverses)[queries], int64_t at,
                            Fetcher& fetcher) {
    Vec sums[queries * pairs][2];
#pragma GCC unroll 8
    for (auto& pair : sums) pair[0] = pair[1] = zeros();
    const float* const weights = weights_of(head, 0);
    for (int64_t key = 0; key < keys_; ++key) {
      fetcher.fetch<pairs * pair_bytes>();
#pragma GCC unroll 8
      for (int i = 0; i < queries * pairs; ++i) {
        const int64_t col = at + i / queries * 2 * lanes;
        const Vec weight = splat(weights[i % queries * pitch_ + key]);
        sums[i][0] = hn::MulAdd(weight, OfPair<false>{col}.get(v_[key]), sums[i][0]);
        sums[i][1] = hn::MulAdd(weight, OfPair<true>{col}.get(v_[key]), sums[i][1]);
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < queries * pairs; ++i) {
      store_pair(op_.out.row<T>(rows[i % queries]) + at + i / queries * 2 * lanes, sums[i][0] * inverses[i % queries],
                 sums[i][1] * inverses[i % queries]);
    }
  }

  const AttentionStep op_;
  const int64_t width_, most_keys_, pitch_;
  const float scale_;
  float *weights_, *bias_;
  const T **k_, **v_, **next_k_;
  int64_t keys_ = 0;
};

template <class T>
void attention_step_of(const AttentionStep& op, const Share& share) {
  const auto steps_of = [&](int64_t r) { return *op.positions.row<int32_t>(r) + 1; };
  const auto history_of = [&](int64_t r) {
    return [rows = op.history.row<int32_t>(r)](int64_t step) { return rows[step]; };
  };
  Attender<T> attender(op, op.history.cols, share.scratch);
  for (int64_t r = share.begin; r < share.end; ++r) {
    const int64_t next = std::min(r + 1, share.end - 1);
    attender.use_rows(steps_of(r), history_of(r), steps_of(next), history_of(next));
    attender.template attend<1>(r, 1, {});
  }
}

template <class T>
void attend_in_place_of(const Attention& op, const Share& share) {
  constexpr int most = Attender<T>::most_queries;
  const auto* const spans = static_cast<const AttentionSpan*>(op.spans.data);
  const auto keys_of = [](const AttentionSpan& span) { return [&span](int64_t key) { return span.first_key + key; }; };
  Attender<T> attender({op.out, op.q, op.k, op.v, {}, {}, op.heads, op.scoring}, op.most_keys, share.scratch);
  for (int64_t index = share.begin; index < share.end; ++index) {
    const AttentionSpan &span = spans[index], &next = spans[std::min(index + 1, share.end - 1)];
    attender.use_rows(span.keys, keys_of(span), next.keys, keys_of(next));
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
