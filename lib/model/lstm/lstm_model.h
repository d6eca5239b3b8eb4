// The recurrent model: stacked LSTMs, bidirectional in the encoder, with residuals and layer norms as in Chen et al.
// 2018.
//
// Attention follows each decoder layer as a sublayer, so no layer's input depends on its own earlier steps, and both
// the input projections and the attention run over all steps at once. Decoder layer j starts from the last state of the
// encoder's cell j, counting both directions of each layer, or from 0 if there is no such cell.
#pragma once

#include "model/layers/attention.h"
#include "model/layers/feed_forward.h"
#include "model/layers/stack.h"
#include "model/lstm/lstm_layer.h"

namespace nmt::model {

class LstmModel : public Model {
 public:
  LstmModel(const ModelConfig& config, const Freezer& freezer);

  void place(Device& /*device*/) override {}
  void compute_loss(const Pass& pass, const PackedBatch& batch, const Objective& objective) override;
  std::unique_ptr<Decoding> start_decoding() override;

 private:
  struct DecoderLayer {
    LstmLayer lstm;
    std::optional<CrossAttention> source_attention;
  };
  struct Encoded {
    TimeSteps times;
    std::vector<LstmState> states;  // the last of each cell
    Tensor output;
  };
  class StateDecoding;

  std::vector<LstmLayer> make_encoder();
  void make_decoder();
  std::vector<LstmState> zero_states(const Pass& pass, const TimeSteps& times, size_t cells) const;
  Encoded encode(const Pass& pass, const Tokens& source);
  Tensor decode(const Pass& pass, const PackedBatch& batch, const TimeSteps& times, const Encoded& encoded);
  // `d_encoded` gives the encoder's time steps, and takes the gradients of its states and output.
  void decode_backward(const Pass& pass, const Tokens& target, const TimeSteps& times, const Tensor& d_decoded,
                       const Encoded& d_encoded) const;
  void encode_backward(const Pass& pass, const Tokens& source, const Encoded& d_encoded) const;

  // In the order of the layout.
  Embedding embedding_;
  StackEntry encoder_entry_;
  std::vector<LstmLayer> encoder_;
  bool encoder_is_frozen_ = layout_.trained_size() == 0;  // and so is the embedding
  StackEntry decoder_entry_;
  std::vector<DecoderLayer> decoder_;
  std::optional<FeedForward> readout_;
};

}  // namespace nmt::model
