// The Transformer one token at a time. Each step appends its keys and values to a cache that is never reordered:
// a hypothesis is a list of the cache rows of its ancestors.
#include <algorithm>

#include "base/error.h"
#include "model/transformer.h"

namespace nmt {

class Transformer::CachedDecoding : public Decoding {
 public:
  CachedDecoding(Transformer& model, const Pass& pass, std::span<const Example> examples, const Tokens& source,
                 int64_t total_rows)
      : model_(model), total_rows_(total_rows) {
    source_starts_.push_back(0);
    for (const Example& example : examples) {
      source_starts_.push_back(source_starts_.back() + static_cast<int32_t>(example.source.size()) + 1);
    }
    const Tensor encoded = model.encode(pass, source);
    for (DecoderLayer& layer : model.decoder_) {
      layer.source_attention.read_source(pass, source, encoded);
      caches_.push_back(pass.take(total_rows, 3 * encoded.cols));
    }
  }

  Tensor step(const Pass& pass, const Frontier& frontier) override {
    const int64_t rows = std::ssize(frontier.tokens);
    if (used_rows_ + rows > total_rows_) fail("internal error: decoding has outgrown its cache");
    const Tokens tokens = describe_tokens(pass, frontier);
    const Tensor history = extend_history(pass, frontier);
    Stream x = model_.decoder_entry_.forward(pass, model_.embedding_, tokens);
    for (size_t index = 0; index < caches_.size(); ++index) {
      DecoderLayer& layer = model_.decoder_[index];
      x = layer.attention.step(pass, x, {caches_[index], used_rows_, history});
      x = layer.source_attention.forward(pass, tokens, x);
      x = layer.feed_forward.forward(pass, tokens, x);
    }
    used_rows_ += rows;
    ++steps_;
    return model_.embedding_.logits(pass, x.input);
  }

 private:
  static Tensor send(const Pass& pass, const std::vector<int32_t>& words, int64_t cols) {
    const Tensor sent = pass.arena.take(DType::i32, std::ssize(words) / cols, cols);
    pass.device.upload(sent, words.data());
    return sent;
  }

  // The hypotheses of a sentence attend to its source together, as if they were its words.
  Tokens describe_tokens(const Pass& pass, const Frontier& frontier) {
    Tokens tokens{.ids = send(pass, frontier.tokens, 1)};
    words_.assign(frontier.tokens.size(), steps_);
    tokens.positions = send(pass, words_, 1);
    words_.clear();
    for (int32_t first = 0, count = 0; first < tokens.count(); first += count) {
      const int32_t sentence = frontier.sentences[first];
      for (count = 1; first + count < tokens.count() && frontier.sentences[first + count] == sentence;) ++count;
      words_.insert(words_.end(),
                    {first, count, source_starts_[sentence], source_starts_[sentence + 1] - source_starts_[sentence]});
      tokens.longest = std::max(tokens.longest, count);
    }
    tokens.cross_spans = send(pass, words_, 4);
    return tokens;
  }

  Tensor extend_history(const Pass& pass, const Frontier& frontier) {
    words_.clear();
    for (int64_t row = 0; row < std::ssize(frontier.tokens); ++row) {
      const auto inherited = history_.begin() + (steps_ == 0 ? 0 : int64_t{frontier.parents[row]} * steps_);
      words_.insert(words_.end(), inherited, inherited + steps_);
      words_.push_back(static_cast<int32_t>(used_rows_ + row));
    }
    std::swap(history_, words_);
    return send(pass, history_, steps_ + 1);
  }

  Transformer& model_;
  int64_t total_rows_;
  std::vector<int32_t> source_starts_;
  std::vector<Tensor> caches_;    // one for each layer
  std::vector<int32_t> history_;  // [rows of the last step, steps_]
  std::vector<int32_t> words_;
  int64_t used_rows_ = 0;
  int32_t steps_ = 0;
};

std::unique_ptr<Decoding> Transformer::start_decoding(const Pass& pass, std::span<const Example> examples,
                                                      const Tokens& source, int64_t total_rows) {
  return std::make_unique<CachedDecoding>(*this, pass, examples, source, total_rows);
}

}  // namespace nmt
