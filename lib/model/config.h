// The shape of a model: all that is needed, beside its weights, to run it.
#pragma once

#include <cstdint>
#include <string>

#include "base/names.h"

namespace nmt::model {

enum class Architecture : uint8_t { transformer, lstm };
constexpr std::array<std::string_view, 2> names_of(Architecture /*any*/) { return {"transformer", "lstm"}; }

// Whether a norm stands before each sublayer, or after its residual sum.
enum class NormPlace : uint8_t { pre, post };
constexpr std::array<std::string_view, 2> names_of(NormPlace /*any*/) { return {"pre", "post"}; }

struct ModelConfig {
  int32_t vocabulary = 0;
  int32_t encoder_layers = 0, decoder_layers = 0;
  int32_t width = 0, ffn = 0, heads = 0;  // in an LSTM, 0 heads leave out attention, and an `ffn` of 0 the readout
  NormPlace norm = NormPlace::pre;
  int32_t max_length = 256;  // the longest sentence that it was trained on, in subwords
  Architecture architecture = Architecture::transformer;

  bool operator==(const ModelConfig&) const = default;
};

constexpr int32_t most_layers = 256, most_width = 16384, most_ffn = 65536, most_length = 4096;
constexpr int32_t most_vocabulary = 1 << 24;

// Why no model can have this shape, with the cure; empty if one can.
std::string config_problem(const ModelConfig& config);

// "pre-norm Transformer, 4+4 layers, width 128, FFN 256, 4 heads, 8,000 tokens"
std::string describe(const ModelConfig& config);

}  // namespace nmt::model
