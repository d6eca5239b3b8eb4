// Attention within packed sentences, one sentence and head at a time, all in the first-level cache.
// Scores are held as [keys x queries]: a softmax then runs down a column, each lane for its own query.
#define HWY_TARGET_INCLUDE "device/cpu/attention_kernels.cpp"
#include "device/cpu/targets.h"

#include "device/cpu/panel-inl.h"

#include <hwy/contrib/math/math-inl.h>

#include <utility>

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

HWY_INLINE float scale_of(const Scoring& scoring, int64_t width) {
  return scoring.scaled ? 1 / std::sqrt(static_cast<float>(width)) : 1;
}

// One sentence and head, and the panels for its work.
template <class T>
class Head {
 public:
  HWY_INLINE Head(const Attention& op, int64_t item, Scratch& scratch)
      : op_(op),
        dropper_(op.dropout),
        span_(static_cast<const AttentionSpan*>(op.spans.data)[item / op.heads]),
        head_(item % op.heads),
        width_(op.q.cols / op.heads),
        scale_(scale_of(op.scoring, width_)),
        query_room_(round_up(span_.queries, panel_unit)),
        key_room_(round_up(span_.keys, panel_unit)),
        width_room_(round_up(width_, panel_unit)) {
    const int64_t room = round_up(std::max(op.most_queries, op.most_keys), panel_unit);
    free_ = scratch.floats(room * (6 * width_room_ + 2 * room + 4));
    q_ = take(query_room_, width_room_);
    k_ = take(key_room_, width_room_);
    v_ = take(key_room_, width_room_);
    turned_ = take(width_room_, query_room_);
    result_ = take(std::max(query_room_, key_room_), width_room_);
    scores_ = take(key_room_, query_room_);
    log_sums_ = take(1, query_room_).data;
    dropout_rows_ = take(1, query_room_).data;
    diagonals_ = take(1, query_room_ + key_room_).data;
  }

  HWY_INLINE void forward() {
    compute_scores();
    for (int64_t at = 0; at < span_.queries; at += lanes) softmax(at);
    for (int64_t i = 0; i < span_.queries; ++i) op_.log_sums.row<float>(span_.first_query + i)[head_] = log_sums_[i];
    multiply(result_, transposed(scores_), v_, span_.queries, span_.keys, width_);
    store_queries(op_.out, 1);
  }

  // With P the softmax and D the dropout factors: dP = D (d_out v'), and dS = P (dP - sum over keys of P dP).
  // `d_bias` is the task's own sum, or null.
  HWY_INLINE void backward(const AttentionBackward& op, float* d_bias) {
    compute_scores();
    for (int64_t i = 0; i < span_.queries; ++i) log_sums_[i] = op_.log_sums.row<float>(span_.first_query + i)[head_];
    const Panel d_out = take(query_room_, width_room_), d_scores = take(key_room_, query_room_);
    load_queries(d_out, op.d_out, 1);
    multiply(d_scores, plain(v_), turned_, span_.keys, width_, span_.queries);
    for (int64_t at = 0; at < span_.queries; at += lanes) softmax_backward(at, d_scores);
    if (d_bias != nullptr) add_bias_gradient(d_bias, d_scores);
    multiply(result_, plain(scores_), d_out, span_.keys, span_.queries, width_);
    store_keys(op.d_v);
    multiply(result_, plain(d_scores), q_, span_.keys, span_.queries, width_);
    store_keys(op.d_k);
    multiply(result_, transposed(d_scores), k_, span_.queries, span_.keys, width_);
    store_queries(op.d_q, scale_);
  }

 private:
  HWY_INLINE Panel take(int64_t rows, int64_t cols) { return {std::exchange(free_, free_ + rows * cols), cols}; }

  // Also leaves the transpose in `turned_`.
  HWY_INLINE void load_queries(Panel panel, const Tensor& from, float scale) {
    load_panel<T>(panel, from, span_.first_query, span_.queries, head_ * width_, width_, scale);
    transpose(turned_, panel, span_.queries, width_);
  }
  HWY_INLINE void store_queries(const Tensor& to, float scale) {
    store_panel<T>(to, span_.first_query, span_.queries, head_ * width_, width_, result_, scale);
  }
  HWY_INLINE void store_keys(const Tensor& to) {
    store_panel<T>(to, span_.first_key, span_.keys, head_ * width_, width_, result_);
  }

  HWY_INLINE void compute_scores() {
    load_panel<T>(k_, op_.k, span_.first_key, span_.keys, head_ * width_, width_);
    load_panel<T>(v_, op_.v, span_.first_key, span_.keys, head_ * width_, width_);
    load_queries(q_, op_.q, scale_);
    multiply(scores_, plain(k_), turned_, span_.keys, width_, span_.queries);
    if (op_.scoring.bias) add_bias();
    for (int64_t i = 0; dropper_.active() && i < span_.queries; ++i) {
      const uint32_t row = dropper_.row(span_.first_query + i);
      std::memcpy(dropout_rows_ + i, &row, sizeof row);
    }
  }

  // The bias is constant along each diagonal of the scores. Key j and query i lie on number i - j + keys - 1.
  HWY_INLINE int64_t diagonal_count() const { return span_.queries + span_.keys - 1; }
  HWY_INLINE float* diagonals_from(int64_t key) const { return diagonals_ + span_.keys - 1 - key; }
  HWY_INLINE int64_t bias_index(int64_t diagonal) const {
    return bias_row(span_.keys - 1 - diagonal, op_.scoring.bias.rows) * int64_t{op_.heads} + head_;
  }

  HWY_NOINLINE void add_bias() {
    const float* bias = op_.scoring.bias.row<float>(0);
    for (int64_t i = 0; i < query_room_ + span_.keys; ++i) diagonals_[i] = bias[bias_index(i)];
    for (int64_t key = 0; key < span_.keys; ++key) {
      for (int64_t at = 0; at < span_.queries; at += lanes)
        store(scores_.row(key) + at, load(scores_.row(key) + at) + load(diagonals_from(key) + at));
    }
  }

  HWY_NOINLINE void add_bias_gradient(float* d_bias, Panel d_scores) {
    std::fill_n(diagonals_, query_room_ + key_room_, 0.0F);
    for (int64_t key = 0; key < span_.keys; ++key) {
      float* const sums = diagonals_from(key);
      for_vectors(0, span_.queries, [&](auto part) NMT_INLINE {
        store(sums + part.at, load(sums + part.at) + part.inside(load(d_scores.row(key) + part.at), zeros()));
      });
    }
    for (int64_t i = 0; i < diagonal_count(); ++i) d_bias[bias_index(i)] += diagonals_[i];
  }

  // `value` for the queries from `at` on that may see this key, and `hidden` for the others.
  HWY_INLINE Vec where_visible(int64_t key, int64_t at, Vec value, Vec hidden) const {
    if (!op_.causal || key <= at) return value;
    return hn::IfThenElse(hn::FirstN(Floats(), std::min(key - at, lanes)), hidden, value);
  }

  HWY_INLINE Vec dropout_factors(int64_t key, int64_t at) const {
    if (!dropper_.active()) return splat(1);
    const uint32_t element = attention_element(head_, key);
    return dropper_.factors(hn::BitCast(Words(), load(dropout_rows_ + at)) + splat_word(element * dropout_stride));
  }

  // Turns the scores of one vector of queries into weights, after dropout.
  HWY_INLINE void softmax(int64_t at) {
    const int64_t keys = span_.keys;
    const Panel scores{scores_.data + at, scores_.pitch};
    Vec most = load(scores.row(0)), total = zeros();
    for (int64_t key = 1; key < keys; ++key) most = hn::Max(most, where_visible(key, at, load(scores.row(key)), most));
    for (int64_t key = 0; key < keys; ++key) {
      const Vec power = where_visible(key, at, exponential(load(scores.row(key)) - most), zeros());
      store(scores.row(key), power);
      total += power;
    }
    const Vec inverse = splat(1) / total;
    for (int64_t key = 0; key < keys; ++key)
      store(scores.row(key), load(scores.row(key)) * inverse * dropout_factors(key, at));
    store(log_sums_ + at, most + hn::Log(Floats(), total));
  }

  // Turns the scores into weights after dropout, and `all_d_scores` from d_out v' into dS.
  HWY_INLINE void softmax_backward(int64_t at, Panel all_d_scores) {
    const int64_t keys = span_.keys;
    const Panel scores{scores_.data + at, scores_.pitch}, d_scores{all_d_scores.data + at, all_d_scores.pitch};
    const Vec log_sum = load(log_sums_ + at);
    Vec total = zeros();
    for (int64_t key = 0; key < keys; ++key) {
      const Vec p = where_visible(key, at, exponential(load(scores.row(key)) - log_sum), zeros());
      const Vec weighted = p * load(d_scores.row(key)) * dropout_factors(key, at);
      store(scores.row(key), p);
      store(d_scores.row(key), weighted);
      total += weighted;
    }
    for (int64_t key = 0; key < keys; ++key) {
      const Vec p = load(scores.row(key));
      store(d_scores.row(key), hn::NegMulAdd(p, total, load(d_scores.row(key))));
      store(scores.row(key), p * dropout_factors(key, at));
    }
  }

  const Attention& op_;
  const Dropper dropper_;
  const AttentionSpan span_;
  const int64_t head_, width_;
  const float scale_;
  const int64_t query_room_, key_room_, width_room_;
  float* free_;
  Panel q_, k_, v_, turned_, result_, scores_;  // q_ is scaled
  float *log_sums_, *dropout_rows_, *diagonals_;
};

template <class T>
void attention_of(const Attention& op, const Share& share) {
  for (int64_t item = share.begin; item < share.end; ++item) Head<T>(op, item, share.scratch).forward();
}

template <class T>
void attention_backward_of(const AttentionBackward& op, const Share& share, float* d_bias) {
  for (int64_t item = share.begin; item < share.end; ++item)
    Head<T>(op.forward, item, share.scratch).backward(op, d_bias);
}

int64_t head_count(const Attention& op) { return op.spans.rows * op.heads; }
int64_t head_elements(const Attention& op) { return op.most_keys * op.q.cols / op.heads; }

void run(Context& context, const Attention& op) {
  // Only the rows of a decoding step have no dropout keys.
  if (!op.dropout.row_keys && !op.causal && !op.scoring.bias) return attend_in_place(context, op);
  context.for_shares(head_count(op), head_elements(op),
                     [&](const Share& share) { NMT_FOR_TYPE(op.q, attention_of, op, share); });
}

// Each task sums the bias's gradient apart, and the sums are added in task order.
void run(Context& context, const AttentionBackward& op) {
  const int64_t heads = head_count(op.forward), elements = head_elements(op.forward), size = op.d_bias.size();
  const int tasks = op.d_bias ? context.tasks_for(heads, elements) : 0;
  float* const sums = context.partial_results().floats(tasks * size);
  std::fill_n(sums, tasks * size, 0.0F);
  context.for_shares(heads, elements, [&](const Share& share) {
    NMT_FOR_TYPE(op.d_q, attention_backward_of, op, share, op.d_bias ? sums + share.task * size : nullptr);
  });
  for (int task = 0; task < tasks; ++task)
    add_to(op.d_bias.view(0, 1, size), Tensor::dense(sums + task * size, DType::f32, 1, size));
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
