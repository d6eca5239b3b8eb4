// Draws one translation of each sentence, token by token, on the device.
#pragma once

#include "search/search.h"

namespace nmt::search {

// The random numbers follow from the example's key and the step alone. The score is the model's, with no temperature.
class Sampler : public Search {
 public:
  using Search::Search;

 private:
  bool start() override;
  bool step() override;
  Hypotheses take_result(size_t sentence) override { return {std::move(samples_[sentence])}; }

  // How many tokens are ranked beside the end of sentence; 0 if all are drawn from.
  int32_t ranked() const;
  bool must_end(int32_t sentence) const { return length_ + 1 >= length_limit(batch_[sentence]); }
  Tensor send_turns();
  void queue_step();

  std::vector<Hypothesis> samples_;
  std::vector<bool> has_shown_;
  int32_t length_ = 0;  // of the samples that go on
};

}  // namespace nmt::search
