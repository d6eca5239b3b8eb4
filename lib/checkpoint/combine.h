// Work across whole checkpoints, one tensor at a time: averaging, stripping and comparing.
#pragma once

#include "checkpoint/checkpoint.h"

namespace nmt::checkpoint {

// Writes the mean of the weights, summed in double, without the state of training. Refuses models that do not match.
// With one input, this strips it. Without a `length_penalty` it keeps that of the newest input that has one.
void average_checkpoints(std::span<const Checkpoint> checkpoints, const std::string& output, Storage type,
                         std::optional<double> length_penalty = {});

struct Comparison {
  std::string report;
  bool same_weights;
};

// Compares configuration, vocabulary and every tensor.
Comparison compare_checkpoints(const Checkpoint& a, const Checkpoint& b);

}  // namespace nmt::checkpoint
