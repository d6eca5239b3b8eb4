// The Transformer one token at a time. Each step puts its keys and values in free rows of a cache that is never
// reordered: a hypothesis is a list of the cache rows of its ancestors.
#include <algorithm>

#include "model/transformer/transformer.h"

namespace nmt::model {

class Transformer::CachedDecoding : public Decoding {
 public:
  explicit CachedDecoding(Transformer& model)
      : model_(model),
        sources_(model.decoder_.size(), 2 * int64_t{model.config().attention_width()}),
        cache_(model.decoder_.size(), 2 * int64_t{model.config().attention_width()}) {}

  void add(const Pass& pass, const Tokens& source) override {
    model_.store_sources(pass, source, sources_, rows_);
    histories_.resize(rows_.size());
  }

  Tensor step(const Pass& pass, const Frontier& frontier) override {
    const Inputs inputs = extend(pass, frontier);
    const StepTokens tokens = send_rows(pass, inputs.rows);
    StepCache cache{.places = send_list(pass, inputs.places),
                    .history = send_list(pass, inputs.history, std::ssize(inputs.history) / tokens.count()),
                    .bias = model_.decoder_positions_.forward(pass).values};
    Stream x = model_.decoder_entry_.forward(pass, model_.embedding_, tokens);
    for (size_t i = 0; i < model_.decoder_.size(); ++i) {
      DecoderLayer& layer = model_.decoder_[i];
      cache.keys_and_values = cache_[i];
      x = layer.attention->step(pass, tokens, x, cache);
      x = layer.source_attention.step(pass, tokens, x, sources_[i]);
      x = layer.feed_forward.forward(pass, tokens, x);
    }
    model_.finish_stack(pass, tokens, x.input, /*is_decoder=*/true);
    if (inputs.lasts.size() == inputs.rows.size())
      return model_.embedding_.logits(pass, x.input, frontier.only_likely, frontier.wanted);
    const Tensor lasts = pass.take(std::ssize(inputs.lasts), x.input.cols);
    pass.run(Copy{.out = lasts, .in = x.input, .in_rows = send_list(pass, inputs.lasts)});
    return model_.embedding_.logits(pass, lasts, frontier.only_likely, frontier.wanted);
  }

 private:
  // The tokens that a step reads: one for each hypothesis, or for a new one its start and its tag.
  struct Inputs {
    std::vector<StepRow> rows;
    std::vector<int32_t> places, history;
    std::vector<int32_t> lasts;  // the row of each hypothesis that predicts its next token
  };

  Inputs extend(const Pass& pass, const Frontier& frontier) {
    const Conventions& conventions = model_.config().conventions;
    Inputs inputs;
    size_t longest = 0;
    for (size_t i = 0; i < frontier.parents.size(); ++i) {
      const StepRow& parent = rows_[frontier.parents[i]];
      inputs.rows.push_back(parent.then(parent.is_new() ? conventions.decoder_start : frontier.tokens[i]));
      if (const int32_t tag = parent.token != 0 ? parent.token : conventions.target_tag; parent.is_new() && tag != 0)
        inputs.rows.push_back(inputs.rows.back().then(tag));
      inputs.lasts.push_back(static_cast<int32_t>(inputs.rows.size()) - 1);
      longest = std::max<size_t>(longest, inputs.rows.back().position + 1);
      for (const int32_t place : histories_[frontier.parents[i]]) cache_.hold(place);
    }
    inputs.places = cache_.place(pass, cached_type(pass), std::vector(inputs.rows.size(), 1));
    inputs.history.resize(inputs.rows.size() * longest);
    rows_.clear();
    spare_histories_.resize(inputs.lasts.size());
    for (int32_t i = 0, row = 0; i < std::ssize(inputs.lasts); ++i) {
      std::vector<int32_t>& history = spare_histories_[i] = histories_[frontier.parents[i]];
      for (; row <= inputs.lasts[i]; ++row) {
        history.push_back(inputs.places[row]);
        std::ranges::copy(history, &inputs.history[row * longest]);
      }
      rows_.push_back(inputs.rows[inputs.lasts[i]]);
    }
    std::swap(histories_, spare_histories_);
    return inputs;
  }

  Transformer& model_;
  RowPool sources_, cache_;
  std::vector<StepRow> rows_;
  std::vector<std::vector<int32_t>> histories_, spare_histories_;  // for each row
};

void Transformer::store_sources(const Pass& pass, const Tokens& source, RowPool& pool, std::vector<StepRow>& rows) {
  const Tensor encoded = encode(pass, source), places = place_sources(pass, source, pool, rows);
  for (size_t i = 0; i < decoder_.size(); ++i)
    decoder_[i].source_attention.store_source(pass, encoded, pool[i], places);
}

std::unique_ptr<Decoding> Transformer::start_decoding() {
  if (config_.architecture == Architecture::ssru) return start_recurrent_decoding();
  return std::make_unique<CachedDecoding>(*this);
}

}  // namespace nmt::model
