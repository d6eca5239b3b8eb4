#include "device/cuda/fusion.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

namespace nmt::device::cuda {
namespace {

// Makes matrices of values from -1/4 to 1/4. On zeros a GPU draws less power, and so runs at clocks that real work
// never gets.
class Noise {
 public:
  Noise(Device& device, int64_t most_elements)
      : device_(device), values_(device.buffer(DType::f32, 1, std::min<int64_t>(most_elements, 1 << 20))) {
    std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): any values will do.
    std::vector<float> drawn(values_.cols);
    for (float& value : drawn) value = std::uniform_real_distribution(-0.25F, 0.25F)(random);
    device.upload(values_, drawn.data());
  }

  DeviceBuffer operator()(DType type, int64_t rows, int64_t cols) const {
    DeviceBuffer made = device_.buffer(type, rows, cols);
    for (int64_t first = 0; first < made.size(); first += values_.cols) {
      const int64_t count = std::min(values_.cols, made.size() - first);
      device_.run(Copy{made.view(first, 1, count), values_.col_range(0, count)});
    }
    return made;
  }

 private:
  Device& device_;
  DeviceBuffer values_;
};

}  // namespace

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

// Only the ops of this kind of layer that a fusion changes: the first half of its feed-forward part, if that has a
// mask, and the gradient of the projection to queries, keys and values, if that has a bias.
double time_fusion(Device& device, Queue& queue, Multiplier& multiplier, const TypicalLayer& layer, Fusion fusion) {
  constexpr int rounds = 5, layers_a_round = 4;
  const auto [type, tokens, width, ffn, biased, masks_relu] = layer;
  const int64_t rows = round_up(std::clamp<int64_t>(tokens, 1, (64 << 20) / ffn), device.traits().row_step);
  const Noise noise(device, rows * ffn);
  const DeviceBuffer x = noise(type, rows, width), d_projected = noise(type, rows, 3 * width);
  const DeviceBuffer expand = noise(type, ffn, width), contract = noise(type, width, ffn);
  const DeviceBuffer hidden = device.buffer(type, rows, ffn), d_hidden = device.buffer(type, rows, ffn);
  const DeviceBuffer mask = device.buffer(DType::i32, rows, relu_mask_words(ffn));
  const DeviceBuffer d_expand = device.zeros(DType::f32, ffn, width);
  const DeviceBuffer d_project = device.zeros(DType::f32, 3 * width, width);
  const DeviceBuffer bias = biased ? noise(type, 1, ffn) : DeviceBuffer{};
  const DeviceBuffer d_bias = biased ? device.zeros(DType::f32, 1, ffn) : DeviceBuffer{};
  const DeviceBuffer d_project_bias = device.zeros(DType::f32, 1, 3 * width);
  const auto weight_gradient = [&](const Tensor& d_weights, const Tensor& d_out) {
    return Gemm{.out = d_weights, .a = d_out, .b = x, .transpose_a = true, .accumulate = true};
  };
  const Gemm forward{
      .out = hidden, .a = x, .b = expand, .transpose_b = true, .bias = bias, .relu = true, .relu_mask = mask};
  const ProjectionBackward gated{
      {d_hidden, x, contract}, {d_bias, d_hidden, hidden}, weight_gradient(d_expand, d_hidden), mask};
  const ProjectionBackward plain{.bias = {d_project_bias, d_projected},
                                 .weights = weight_gradient(d_project, d_projected)};

  multiplier.fusion = fusion;
  const int64_t declined_before = queue.counts().declined_epilogues;
  const Event start = make_event(/*timed=*/true), stop = make_event(/*timed=*/true);
  double least = INFINITY;
  // The first rounds make the plans and the graph, and so are never the quickest.
  for (int round = 0; round < rounds; ++round) {
    record(start, queue.stream());
    for (int i = 0; i < layers_a_round; ++i) {
      if (masks_relu) multiplier.run(forward), multiplier.run(gated);
      if (biased) multiplier.run(plain);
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
