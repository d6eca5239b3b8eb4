// A Transformer with an SSRU, one token at a time. Each step makes its rows' cells from those of their parents.
#include "model/transformer/transformer.h"

namespace nmt::model {

class Transformer::RecurrentDecoding : public Decoding {
 public:
  explicit RecurrentDecoding(Transformer& model)
      : model_(model),
        sources_(model.decoder_.size(), 2 * int64_t{model.config().attention_width()}),
        cells_(model.decoder_.size(), model.config().width),
        earlier_(model.decoder_.size(), model.config().width) {}

  void add(const Pass& pass, const Tokens& source) override { model_.store_sources(pass, source, sources_, rows_); }

  Tensor step(const Pass& pass, const Frontier& frontier) override {
    std::vector<StepRow> next;
    std::vector<int32_t> parents = frontier.parents;
    for (int32_t& parent : parents) {
      const StepRow& row = rows_[parent];
      next.push_back(row.then(row.is_new() ? model_.config().conventions.decoder_start : frontier.tokens[next.size()]));
      if (row.is_new()) parent = -1;
    }
    rows_ = std::move(next);
    std::swap(cells_, earlier_);
    for (RowPool* pool : {&cells_, &earlier_}) pool->reserve(pass, DType::f32, std::ssize(rows_));
    const Tensor earlier_rows = send_list(pass, parents);
    const StepTokens tokens = send_rows(pass, rows_);
    Stream x = model_.decoder_entry_.forward(pass, model_.embedding_, tokens);
    for (size_t i = 0; i < model_.decoder_.size(); ++i) {
      DecoderLayer& layer = model_.decoder_[i];
      x = layer.ssru->step(pass, x, cells_[i].row_range(0, tokens.count()), earlier_[i], earlier_rows);
      x = layer.source_attention.step(pass, tokens, x, sources_[i]);
      x = layer.feed_forward.forward(pass, tokens, x);
    }
    model_.finish_stack(pass, tokens, x.input, /*is_decoder=*/true);
    return model_.embedding_.logits(pass, x.input, frontier.only_likely, frontier.wanted);
  }

 private:
  Transformer& model_;
  RowPool sources_, cells_, earlier_;  // the last two are those of this step and the one before
  std::vector<StepRow> rows_;
};

std::unique_ptr<Decoding> Transformer::start_recurrent_decoding() { return std::make_unique<RecurrentDecoding>(*this); }

}  // namespace nmt::model
