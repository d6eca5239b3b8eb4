// The Transformer of Vaswani et al. 2017, pre- or post-norm, in all the variants that Conventions describes.
#pragma once

#include "model/layers/attention.h"
#include "model/layers/feed_forward.h"
#include "model/layers/ssru.h"
#include "model/layers/stack.h"

namespace nmt::model {

class Transformer : public Model {
 public:
  Transformer(const ModelConfig& config, const Freezer& freezer);

  void place(Device& device) override;
  void compute_loss(const Pass& pass, const PackedBatch& batch, const Objective& objective) override;
  std::unique_ptr<Decoding> start_decoding() override;

 private:
  struct EncoderLayer {
    SelfAttention attention;
    FeedForward feed_forward;
  };
  struct DecoderLayer {
    std::optional<SelfAttention> attention;  // it has one of these two
    std::optional<SsruLayer> ssru;
    CrossAttention source_attention;
    FeedForward feed_forward;
  };
  class CachedDecoding;
  class RecurrentDecoding;

  std::unique_ptr<Decoding> start_recurrent_decoding();
  // For decoding: encodes more sentences, and keeps their keys and values as place_sources() says.
  void store_sources(const Pass& pass, const Tokens& source, RowPool& pool, std::vector<StepRow>& rows);

  std::vector<EncoderLayer> make_encoder();
  std::vector<DecoderLayer> make_decoder();
  // What some models do to the result of a stack, in place. The same call takes its gradient back.
  void finish_stack(const Pass& pass, const Tokens& tokens, const Tensor& x, bool is_decoder) const;
  Tensor encode(const Pass& pass, const Tokens& source);
  Tensor decode(const Pass& pass, const PackedBatch& batch, const Tensor& encoded);
  void encode_backward(const Pass& pass, const Tokens& source, const Tensor& d_encoded) const;
  void decode_backward(const Pass& pass, const Tokens& target, const Tensor& d_decoded, const Tensor& d_encoded) const;

  // In the order of the layout.
  Embedding embedding_;
  StackEntry encoder_entry_;
  RelativePositions encoder_positions_;
  std::vector<EncoderLayer> encoder_;
  bool encoder_is_frozen_ = layout_.trained_size() == 0;  // and so is the embedding
  StackEntry decoder_entry_;
  RelativePositions decoder_positions_;
  std::vector<DecoderLayer> decoder_;
  std::optional<int> output_stage_;  // of the output layer's own parameters
};

}  // namespace nmt::model
