// The recurrent model one token at a time. Each step gathers its rows' states from those of their parents.
#include "base/error.h"
#include "model/lstm/lstm_model.h"
#include "model/step_tokens.h"

namespace nmt::model {

class LstmModel::StateDecoding : public Decoding {
 public:
  StateDecoding(LstmModel& model, const Pass& pass, const Tokens& source, int64_t total_rows)
      : model_(model), tokens_(source) {
    const Encoded encoded = model.encode(pass, source);
    used_rows_ = encoded.times.slots().rows;
    for (size_t i = 0; i < model.decoder_.size(); ++i) {
      if (auto& attention = model.decoder_[i].source_attention) attention->read_source(pass, source, encoded.output);
      // The first rows hold the state that each sentence starts from.
      states_.push_back(LstmState::take(pass, used_rows_ + total_rows, model.config().width));
      const LstmState first =
          i < encoded.states.size() ? encoded.states[i] : model.zero_states(pass, encoded.times, 1)[0];
      states_[i].row_range(0, used_rows_).copy(pass, {}, first, encoded.times.slots());
    }
  }

  Tensor step(const Pass& pass, const Frontier& frontier) override {
    const int64_t rows = std::ssize(frontier.tokens);
    if (used_rows_ + rows > states_[0].h.rows) fail("internal error: decoding has outgrown its states");
    const Tensor parents = send_list(pass, last_step_ == 0 ? frontier.sentences : frontier.parents);
    const Tokens tokens = tokens_.next(pass, frontier);
    Stream x = model_.decoder_entry_.forward(pass, model_.embedding_, tokens);
    for (size_t i = 0; i < states_.size(); ++i) {
      const LstmState state = states_[i].row_range(used_rows_, rows);
      state.copy(pass, {}, states_[i].row_range(last_step_, used_rows_ - last_step_), parents);
      x = model_.decoder_[i].lstm.step(pass, x, state);
      if (auto& attention = model_.decoder_[i].source_attention) x = attention->forward(pass, tokens, x);
    }
    if (model_.readout_) x = model_.readout_->forward(pass, tokens, x);
    last_step_ = std::exchange(used_rows_, used_rows_ + rows);
    return model_.embedding_.logits(pass, x.input);
  }

 private:
  LstmModel& model_;
  StepTokens tokens_;
  std::vector<LstmState> states_;  // for each layer, the rows of all steps in turn
  int64_t last_step_ = 0, used_rows_ = 0;
};

std::unique_ptr<Decoding> LstmModel::start_decoding(const Pass& pass, const Tokens& source, int64_t total_rows) {
  return std::make_unique<StateDecoding>(*this, pass, source, total_rows);
}

}  // namespace nmt::model
