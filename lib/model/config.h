// The shape of a model: all that is needed, beside its weights, to run it.
#pragma once

#include <cstdint>
#include <string>

namespace nmt {

struct ModelConfig {
  int32_t vocabulary = 0;
  int32_t encoder_layers = 0, decoder_layers = 0;
  int32_t width = 0, ffn = 0, heads = 0;
  bool pre_norm = true;
  int32_t max_length = 256;  // the longest sentence that it was trained on, in pieces
  bool lstm = false;         // if so, 0 heads leave out attention, and an `ffn` of 0 the readout layer

  bool operator==(const ModelConfig&) const = default;
};

constexpr int32_t most_layers = 256, most_width = 16384, most_ffn = 65536, most_length = 4096;
constexpr int32_t most_vocabulary = 1 << 24;

// Why no model can have this shape, with the cure; empty if one can.
std::string config_problem(const ModelConfig& config);

// "pre-norm Transformer, 4+4 layers, width 128, FFN 256, 4 heads, 8,000 tokens"
std::string describe(const ModelConfig& config);

}  // namespace nmt
