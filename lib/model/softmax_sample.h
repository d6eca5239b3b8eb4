// A sampled softmax (Jean et al. 2015): the part of the output layer that one update trains.
#pragma once

#include <span>
#include <vector>

#include "model/config.h"

namespace nmt::model {

// It has every subword of the update's targets, and a share of the others. Each of those counts for all that it was
// drawn from, so on average the softmax has its true denominator. An empty sample stands for the whole layer.
struct SoftmaxSample {
  std::vector<int32_t> rows;       // rising, and counted from ModelConfig::first_output()
  std::vector<float> log_weights;  // for each of them, to add to its logit
  std::vector<int32_t> columns;    // for each id that is in it, its place in `rows`
};

// `targets` are those of all ranks, so that they draw alike. The size is rounded up, so that few sizes ever occur.
SoftmaxSample draw_softmax_sample(const ModelConfig& config, std::span<const int32_t> targets, double share,
                                  uint64_t key);

// About how many rows a sample has, in an update of this many target tokens.
double typical_softmax_size(const ModelConfig& config, double share, int64_t tokens);

}  // namespace nmt::model
