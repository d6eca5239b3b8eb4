// A batch as the device sees it: the tokens of its sentences laid end to end, with no padding.
#pragma once

#include <span>
#include <vector>

#include "device/arena.h"
#include "model/softmax_sample.h"

namespace nmt::model {

using namespace device;  // Models are written in its ops.

// The ids of one pair, without end_of_sentence.
struct Example {
  std::span<const int32_t> source, target;
  uint64_t key = 0;        // of its dropout masks
  bool filler = false;     // if so, it has no labels, and so adds nothing to the loss or to any gradient
  int32_t target_tag = 0;  // for decoding; unless 0, it replaces the model's own
};

// Adds a few filler pairs, so that each side has a multiple of `step` tokens. Their activations are ordinary numbers,
// and their gradients are zeros, so a GEMM can sum over their rows, as it could not over stale memory.
void add_filler(std::vector<Example>& examples, int64_t step);

// One side of a batch. The first four are lists with an entry for each token.
struct Tokens {
  Tensor ids, positions;
  Tensor dropout_keys;
  Tensor by_id;        // as EmbedBackward needs it
  Tensor self_spans;   // each sentence attending to itself
  Tensor cross_spans;  // target only: each sentence attending to its source
  int32_t longest = 0;
  std::vector<int32_t> lengths;      // of the sentences, on the host
  std::vector<int32_t> target_tags;  // likewise, as Example has them

  int64_t count() const { return ids.rows; }
  bool is_target() const { return static_cast<bool>(cross_spans); }
};

// A SoftmaxSample, as columns. All are absent for the whole softmax.
struct SampledRows {
  Tensor rows, log_weights;
  Tensor in_order;  // 0, 1, 2, ...
};

struct PackedBatch {
  Tokens source;  // the sentence, then end_of_sentence
  Tokens target;  // the decoder's start, then the sentence
  Tensor labels;  // the token that follows each of `target`, as a column of the logits
  SampledRows sample;
};

// Keeps its host memory from one batch to the next.
class BatchPacker {
 public:
  explicit BatchPacker(const ModelConfig& config)
      : decoder_start_(config.conventions.decoder_start), first_output_(config.first_output()) {}

  // Sends the batch to the device in one upload. `word_dropout` hides that share of the inputs, but no label or end.
  PackedBatch pack(Device& device, Arena& arena, std::span<const Example> examples, float word_dropout = 0,
                   const SoftmaxSample* sample = nullptr);

 private:
  int32_t decoder_start_, first_output_;
  std::vector<int32_t> words_;
};

}  // namespace nmt::model
