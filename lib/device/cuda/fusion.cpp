#include "device/cuda/fusion.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace nmt::device::cuda {

std::optional<Fusion> fusion_named(std::string_view name) {
  if (name == "none" || name == "0") return Fusion{false, false};
  if (name == "relu") return Fusion{true, false};
  if (name == "bias") return Fusion{false, true};
  if (name == "both" || name == "1") return Fusion{true, true};
  return {};
}

std::string_view fusion_name(Fusion fusion) {
  return fusion.relu ? (fusion.bias ? "both" : "relu") : (fusion.bias ? "bias" : "none");
}

// Only the ops that the fusion changes: those of a feed-forward layer's first half, and one more projection's gradient.
double time_fusion(Device& device, Queue& queue, Multiplier& multiplier, const TypicalLayer& layer, Fusion fusion) {
  constexpr int rounds = 5, layers_a_round = 4;
  const auto [type, tokens, width, ffn] = layer;
  const int64_t rows = round_up(std::clamp<int64_t>(tokens, 1, (64 << 20) / ffn), device.traits().row_step);
  const DeviceBuffer x = device.zeros(type, rows, width), hidden = device.zeros(type, rows, ffn);
  const DeviceBuffer d_hidden = device.zeros(type, rows, ffn), bias = device.zeros(type, 1, ffn);
  const DeviceBuffer expand = device.zeros(type, ffn, width), contract = device.zeros(type, width, ffn);
  const DeviceBuffer mask = device.zeros(DType::i32, rows, relu_mask_words(ffn));
  const DeviceBuffer d_bias = device.zeros(DType::f32, 1, ffn), d_expand = device.zeros(DType::f32, ffn, width);
  const Gemm forward{
      .out = hidden, .a = x, .b = expand, .transpose_b = true, .bias = bias, .relu = true, .relu_mask = mask};
  const Gemm weights{.out = d_expand, .a = d_hidden, .b = x, .transpose_a = true, .accumulate = true};
  const ProjectionBackward gated{{d_hidden, x, contract}, {d_bias, d_hidden, hidden}, weights, mask};
  const ProjectionBackward plain{.bias = {d_bias, d_hidden}, .weights = weights};

  multiplier.fusion = fusion;
  const int64_t declined_before = queue.counts().declined_epilogues;
  const Event start = make_event(/*timed=*/true), stop = make_event(/*timed=*/true);
  double least = INFINITY;
  // The first rounds make the plans and the graph, and so are never the quickest.
  for (int round = 0; round < rounds; ++round) {
    record(start, queue.stream());
    for (int i = 0; i < layers_a_round; ++i) {
      multiplier.run(forward);
      multiplier.run(gated);
      multiplier.run(plain);
    }
    queue.backlog().settle_all();
    record(stop, queue.stream());
    queue.gpu().wait(stop);
    least = std::min(least, seconds_between(start, stop) / layers_a_round);
  }
  // A trial that was declined is no fallback of the run's own.
  const bool declined = std::exchange(queue.counts().declined_epilogues, declined_before) > declined_before;
  return declined && (fusion.relu || fusion.bias) ? INFINITY : least;
}

}  // namespace nmt::device::cuda
