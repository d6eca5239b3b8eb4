#include "model/layers/positions.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nmt::model {
namespace {

// The first biases, by bucket and head. They fall with the distance, steeply in some heads and hardly in others, as in
// ALiBi (Press et al. 2022). In an encoder, the heads take turns to favour the left and the right.
auto nearness(int64_t buckets, int32_t heads, bool causal) {
  return [=](int64_t bucket, int64_t head) {
    constexpr float handicap = 2, span = 0.025F;  // the flattest slope is about this share of the steepest
    const int64_t side = causal ? buckets : buckets / 2, distance = bucket % side;
    const int64_t slopes = causal ? heads : (heads + 1) / 2, slope = causal ? head : head / 2;
    const bool is_right = bucket >= side, is_favoured = causal || (distance > 0 && is_right == (head % 2 == 1));
    const float steepness =
        std::pow(span, static_cast<float>(slope) / static_cast<float>(std::max<int64_t>(slopes, 4)));
    return (is_favoured ? handicap : 0) - steepness * static_cast<float>(distance);
  };
}

}  // namespace

std::vector<float> sinusoid_table(int64_t first, int64_t count, int64_t width, Positions kind) {
  const int64_t half = width / 2, steps = kind == Positions::marian ? half : half - 1;
  std::vector<float> values(count * width);
  for (int64_t i = 0; i < half; ++i) {
    const double frequency = std::pow(10000.0, -static_cast<double>(i) / static_cast<double>(steps));
    for (int64_t row = 0; row < count; ++row) {
      const double angle = static_cast<double>(first + row) * frequency;
      values[row * width + i] = static_cast<float>(std::sin(angle));
      values[row * width + half + i] = static_cast<float>(std::cos(angle));
    }
  }
  return values;
}

RelativePositions::RelativePositions(ParameterLayout& layout, const ModelConfig& config, const std::string& stack,
                                     bool causal)
    : reach_(config.conventions.relative_reach), causal_(causal) {
  if (config.conventions.positions != Positions::relative) return;
  table_ = layout.add_embedding(stack + ".relative_positions.weight", config.conventions.relative_buckets, config.heads,
                                {.pattern = nearness(config.conventions.relative_buckets, config.heads, causal)});
}

// Half of a direction's buckets hold one distance each, and the others grow evenly on a log scale up to the reach.
// It is computed in fp32, as transformers does, since some distances fall right on a border.
int32_t RelativePositions::bucket_of(int32_t offset) const {
  const auto buckets = static_cast<int32_t>(causal_ ? table_.rows : table_.rows / 2);
  const int32_t first = !causal_ && offset > 0 ? buckets : 0, exact = buckets / 2;
  const int32_t distance = causal_ ? std::max(-offset, 0) : std::abs(offset);
  if (distance < exact) return first + distance;
  const float share = std::log(static_cast<float>(distance) / static_cast<float>(exact)) /
                      static_cast<float>(std::log(static_cast<double>(reach_) / exact));
  return first + std::min(exact + static_cast<int32_t>(share * static_cast<float>(buckets - exact)), buckets - 1);
}

void RelativePositions::place(Device& device) {
  if (!table_) return;
  std::vector<int32_t> buckets(2 * reach_ + 1), rows(buckets.size());
  std::iota(rows.begin(), rows.end(), 0);
  for (const int32_t row : rows) buckets[row] = bucket_of(row - reach_);
  std::stable_sort(rows.begin(), rows.end(), [&](int32_t a, int32_t b) { return buckets[a] < buckets[b]; });
  buckets_ = device.buffer(DType::i32, std::ssize(rows), 1);
  by_bucket_ = device.buffer(DType::i32, std::ssize(rows), 1);
  device.upload(buckets_, buckets.data());
  device.upload(by_bucket_, rows.data());
}

const ScoreBias& RelativePositions::forward(const Pass& pass) {
  if (!table_) return bias_;
  const auto take = [&] { return pass.arena.take(DType::f32, 2 * reach_ + 1, table_.cols); };
  bias_ = {take(), pass.gradients && !table_.frozen ? take() : Tensor{}};
  pass.run(Copy{.out = bias_.values, .in = pass.weight(table_), .in_rows = buckets_});
  if (bias_.gradient) pass.run(Zero{bias_.gradient});
  return bias_;
}

void RelativePositions::backward(const Pass& pass) const {
  if (bias_.gradient) pass.run(EmbedBackward{pass.gradient(table_), bias_.gradient, buckets_, by_bucket_});
}

}  // namespace nmt::model
