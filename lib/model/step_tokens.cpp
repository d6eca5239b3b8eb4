#include "model/step_tokens.h"

#include <algorithm>

namespace nmt::model {

Tensor send_list(const Pass& pass, const std::vector<int32_t>& words, int64_t cols) {
  const Tensor sent = pass.arena.take(DType::i32, std::ssize(words) / cols, cols);
  pass.device.upload(sent, words.data());
  return sent;
}

StepTokens::StepTokens(const Tokens& source) {
  for (const int32_t length : source.lengths) source_starts_.push_back(source_starts_.back() + length);
}

Tokens StepTokens::next(const Pass& pass, const Frontier& frontier) {
  Tokens tokens{.ids = send_list(pass, frontier.tokens)};
  words_.assign(frontier.tokens.size(), position_++);
  tokens.positions = send_list(pass, words_);
  words_.clear();
  for (int32_t first = 0, count = 0; first < tokens.count(); first += count) {
    const int32_t sentence = frontier.sentences[first];
    for (count = 1; first + count < tokens.count() && frontier.sentences[first + count] == sentence;) ++count;
    words_.insert(words_.end(),
                  {first, count, source_starts_[sentence], source_starts_[sentence + 1] - source_starts_[sentence]});
    tokens.longest = std::max(tokens.longest, count);
  }
  tokens.cross_spans = send_list(pass, words_, 4);
  return tokens;
}

}  // namespace nmt::model
