// The recurrent model one token at a time. Each step gathers its rows' states from those of their parents.
#include "model/lstm/lstm_model.h"

namespace nmt::model {

class LstmModel::StateDecoding : public Decoding {
 public:
  explicit StateDecoding(LstmModel& model)
      : model_(model),
        sources_(model.config().heads > 0 ? model.decoder_.size() : 0, 2 * int64_t{model.config().attention_width()}),
        h_(model.decoder_.size(), model.config().width),
        c_(model.decoder_.size(), model.config().width) {}

  void add(const Pass& pass, const Tokens& source) override {
    const Encoded encoded = model_.encode(pass, source);
    const int64_t before = std::ssize(rows_), count = std::ssize(source.lengths);
    const Tensor places = place_sources(pass, source, sources_, rows_);
    reserve_states(pass);
    for (size_t i = 0; i < model_.decoder_.size(); ++i) {
      if (auto& attention = model_.decoder_[i].source_attention)
        attention->store_source(pass, encoded.output, sources_[i], places);
      const LstmState first =
          i < encoded.states.size() ? encoded.states[i] : model_.zero_states(pass, encoded.times, 1)[0];
      states_of(i).row_range(before, count).copy(pass, {}, first, encoded.times.slots());
    }
  }

  Tensor step(const Pass& pass, const Frontier& frontier) override {
    std::vector<StepRow> next;
    for (const int32_t parent : frontier.parents)
      next.push_back(rows_[parent].then(rows_[parent].is_new() ? end_of_sentence : frontier.tokens[next.size()]));
    rows_ = std::move(next);
    reserve_states(pass);
    const Tensor parents = send_list(pass, frontier.parents);
    const StepTokens tokens = send_rows(pass, rows_);
    const LstmState state = LstmState::take(pass, tokens.count(), model_.config().width);
    Stream x = model_.decoder_entry_.forward(pass, model_.embedding_, tokens);
    for (size_t i = 0; i < model_.decoder_.size(); ++i) {
      state.copy(pass, {}, states_of(i), parents);
      x = model_.decoder_[i].lstm.step(pass, x, state);
      states_of(i).row_range(0, tokens.count()).copy(pass, {}, state, {});
      if (auto& attention = model_.decoder_[i].source_attention) x = attention->step(pass, tokens, x, sources_[i]);
    }
    if (model_.readout_) x = model_.readout_->forward(pass, tokens, x);
    return model_.embedding_.logits(pass, x.input, frontier.only_likely, frontier.wanted);
  }

 private:
  LstmState states_of(size_t layer) const { return {h_[layer], c_[layer]}; }
  void reserve_states(const Pass& pass) {
    h_.reserve(pass, pass.weights->type(), std::ssize(rows_));
    c_.reserve(pass, DType::f32, std::ssize(rows_));
  }

  LstmModel& model_;
  RowPool sources_, h_, c_;
  std::vector<StepRow> rows_;
};

std::unique_ptr<Decoding> LstmModel::start_decoding() { return std::make_unique<StateDecoding>(*this); }

}  // namespace nmt::model
