// The Transformer one token at a time. Each step appends its keys and values to a cache that is never reordered:
// a hypothesis is a list of the cache rows of its ancestors.
#include <numeric>

#include "base/error.h"
#include "model/step_tokens.h"
#include "model/transformer/transformer.h"

namespace nmt::model {

class Transformer::CachedDecoding : public Decoding {
 public:
  CachedDecoding(Transformer& model, const Pass& pass, const Tokens& source, int64_t total_rows)
      : model_(model),
        conventions_(model.config().conventions),
        tokens_(source),
        total_rows_(total_rows + (conventions_.target_tag != 0 ? std::ssize(source.lengths) : 0)) {
    const Tensor encoded = model.encode(pass, source);
    bias_ = model.decoder_positions_.forward(pass).values;
    for (DecoderLayer& layer : model.decoder_) {
      layer.source_attention.read_source(pass, source, encoded, /*for_steps=*/true);
      caches_.push_back(pass.arena.take(cached_type(pass), total_rows_, 3 * int64_t{model.config().attention_width()}));
    }
    if (conventions_.target_tag == 0) return;
    // The step that would predict the tag needs no logits.
    const Arena::Scope scope(pass.arena);
    std::vector<int32_t> sentences(source.lengths.size());
    std::iota(sentences.begin(), sentences.end(), 0);
    advance(pass, {sentences, {}, std::vector(sentences.size(), conventions_.decoder_start)});
  }

  Tensor step(const Pass& pass, const Frontier& frontier) override {
    const bool tagged = conventions_.target_tag != 0;
    if (steps_ > (tagged ? 1 : 0)) return model_.embedding_.logits(pass, advance(pass, frontier));
    const std::vector first(frontier.tokens.size(), tagged ? conventions_.target_tag : conventions_.decoder_start);
    return model_.embedding_.logits(pass, advance(pass, {frontier.sentences, frontier.sentences, first}));
  }

 private:
  // Returns the decoder's result for each row.
  Tensor advance(const Pass& pass, const Frontier& frontier) {
    const int64_t rows = std::ssize(frontier.tokens);
    if (used_rows_ + rows > total_rows_) fail("internal error: decoding has outgrown its cache");
    const Tokens tokens = tokens_.next(pass, frontier);
    const Tensor history = extend_history(pass, frontier);
    Stream x = model_.decoder_entry_.forward(pass, model_.embedding_, tokens);
    for (size_t index = 0; index < caches_.size(); ++index) {
      DecoderLayer& layer = model_.decoder_[index];
      x = layer.attention.step(pass, x, {caches_[index], used_rows_, history, bias_});
      x = layer.source_attention.forward(pass, tokens, x);
      x = layer.feed_forward.forward(pass, tokens, x);
    }
    used_rows_ += rows;
    ++steps_;
    model_.finish_stack(pass, tokens, x.input, /*is_decoder=*/true);
    return x.input;
  }

  Tensor extend_history(const Pass& pass, const Frontier& frontier) {
    words_.clear();
    for (int64_t row = 0; row < std::ssize(frontier.tokens); ++row) {
      const auto inherited = history_.begin() + (steps_ == 0 ? 0 : int64_t{frontier.parents[row]} * steps_);
      words_.insert(words_.end(), inherited, inherited + steps_);
      words_.push_back(static_cast<int32_t>(used_rows_ + row));
    }
    std::swap(history_, words_);
    return send_list(pass, history_, steps_ + 1);
  }

  Transformer& model_;
  const Conventions& conventions_;
  StepTokens tokens_;
  int64_t total_rows_;
  Tensor bias_;
  std::vector<Tensor> caches_;    // one for each layer
  std::vector<int32_t> history_;  // [rows of the last step, steps_]
  std::vector<int32_t> words_;
  int64_t used_rows_ = 0;
  int32_t steps_ = 0;
};

std::unique_ptr<Decoding> Transformer::start_decoding(const Pass& pass, const Tokens& source, int64_t total_rows) {
  return std::make_unique<CachedDecoding>(*this, pass, source, total_rows);
}

}  // namespace nmt::model
