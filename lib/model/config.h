// The description of a model: all that is needed, beside its weights, to run it.
#pragma once

#include <cstdint>
#include <string>

#include "base/names.h"
#include "device/scalar_rules.h"

namespace nmt::device {
constexpr std::array<std::string_view, 4> names_of(Activation /*any*/) {
  return {"relu", "swish", "gelu", "gelu-tanh"};
}
}  // namespace nmt::device

namespace nmt::model {

// The id that ends a sentence.
constexpr int32_t end_of_sentence = 2;
// The id that stands in for an input that word dropout hides. It is <pad>, which no text has.
constexpr int32_t hidden_word = 1;

// `ssru` is a Transformer whose decoder has that recurrent unit in place of self-attention.
enum class Architecture : uint8_t { transformer, lstm, ssru };
constexpr std::array<std::string_view, 3> names_of(Architecture /*any*/) { return {"transformer", "lstm", "ssru"}; }

// Whether a norm stands before each sublayer, or after its residual sum.
enum class NormPlace : uint8_t { pre, post };
constexpr std::array<std::string_view, 2> names_of(NormPlace /*any*/) { return {"pre", "post"}; }

// An RMS norm neither subtracts the mean nor adds a bias.
enum class NormKind : uint8_t { layer, rms };
constexpr std::array<std::string_view, 2> names_of(NormKind /*any*/) { return {"layer", "rms"}; }

// Sinusoids that are added to the embeddings, with fairseq's or Marian's frequencies; or T5's bias on attention scores.
enum class Positions : uint8_t { fairseq, marian, relative };
constexpr std::array<std::string_view, 3> names_of(Positions /*any*/) {
  return {"sines-then-cosines", "marian-sines-then-cosines", "relative"};
}

// All in which families of Transformers differ, beside their sizes and the place of their norms. The layers read these,
// and know no family. The defaults are those of the models that nmt-train starts, which are fairseq's.
struct Conventions {
  NormKind norm_kind = NormKind::layer;
  float norm_epsilon = 1e-5F;
  device::Activation activation = device::Activation::relu;
  bool gated = false;  // the activation of one projection multiplies a second
  bool biases = true;  // on the projections

  Positions positions = Positions::fairseq;
  int32_t first_position = 2;                        // of sinusoids
  int32_t relative_buckets = 0, relative_reach = 0;  // distances from the reach on share a bucket
  int32_t head_width = 0;                            // 0: width / heads
  bool scaled_attention = true;                      // by 1 / sqrt(head width)

  bool scaled_embedding = true;  // by sqrt(width)
  bool scaled_output = false;    // the decoder's result, by 1 / sqrt(width)
  bool final_dropout = false;    // on the result of each stack
  bool tied_output = true;       // the embedding is the output layer too
  bool output_bias = false;
  bool tied_source = true;  // if not, the source has an embedding of its own, with a row for each token too

  bool has_bos = true;                      // if not, id 0 only holds its place, and is no part of the softmax
  bool fixed_padding = false;               // the embedding of <pad> is never trained
  int32_t decoder_start = end_of_sentence;  // a control id
  int32_t target_tag =
      0;  // unless 0, every target begins with a tag, by default this id, which decoding takes as given

  // Only the family of T5 leaves its attention unscaled. It was trained in bf16, and its activations need that range.
  bool overflows_fp16() const { return !scaled_attention; }
  // Whether the feed-forward layer's activation is no op of its own, but a part of its first Gemm.
  bool has_plain_relu() const { return activation == device::Activation::relu && !gated; }
  bool operator==(const Conventions&) const = default;
};

struct ModelConfig {
  int32_t vocabulary = 0;
  int32_t encoder_layers = 0, decoder_layers = 0;
  int32_t width = 0, ffn = 0, heads = 0;  // in an LSTM, 0 heads leave out attention, and an `ffn` of 0 the readout
  NormPlace norm = NormPlace::pre;
  int32_t max_length = 256;  // the longest sentence that it was trained on, in subwords
  Architecture architecture = Architecture::transformer;
  Conventions conventions;
  int32_t adapter_rank = 0;  // only in training: unless 0, each projection is frozen, and has an Adapter

  // Of all heads together.
  int32_t attention_width() const { return conventions.head_width > 0 ? heads * conventions.head_width : width; }
  // The lowest id that the model can predict.
  int32_t first_output() const { return conventions.has_bos ? 0 : 1; }
  bool operator==(const ModelConfig&) const = default;
};

constexpr int32_t most_layers = 256, most_width = 16384, most_ffn = 65536, most_length = 4096;
constexpr int32_t most_vocabulary = 1 << 24;

// Why no model can have this shape, with the cure; empty if one can.
std::string config_problem(const ModelConfig& config);

// "pre-norm Transformer, 4+4 layers, width 128, FFN 256, 4 heads, 8,000 tokens"
std::string describe(const ModelConfig& config);

}  // namespace nmt::model
