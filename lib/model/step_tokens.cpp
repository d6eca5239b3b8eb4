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
  const auto rows = static_cast<int32_t>(frontier.tokens.size());
  Tokens tokens;
  words_ = frontier.tokens;
  words_.insert(words_.end(), rows, position_++);
  for (int32_t first = 0, count = 0; first < rows; first += count) {
    const int32_t sentence = frontier.sentences[first];
    for (count = 1; first + count < rows && frontier.sentences[first + count] == sentence;) ++count;
    words_.insert(words_.end(),
                  {first, count, source_starts_[sentence], source_starts_[sentence + 1] - source_starts_[sentence]});
    tokens.longest = std::max(tokens.longest, count);
  }
  const Tensor sent = send_list(pass, words_);
  tokens.ids = sent.row_range(0, rows);
  tokens.positions = sent.row_range(rows, rows);
  tokens.cross_spans = sent.view(2 * rows, (sent.rows - 2 * rows) / 4, 4);
  return tokens;
}

}  // namespace nmt::model
