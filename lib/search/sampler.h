// Draws one translation of each sentence, token by token, on the device.
#pragma once

#include "search/search.h"

namespace nmt::search {

// The random numbers follow from the example's key and the step alone. The score is the model's, with no temperature.
class Sampler : public Search {
 public:
  using Search::Search;

  bool start() override;
  bool step() override;
  Hypotheses take_result(size_t sentence) override { return {std::move(sentences_[sentence].sample)}; }

 private:
  struct Sentence {
    Hypothesis sample;
    bool stops_loops;
    bool shows = false;  // whether any of its tokens is not blank
  };

  // How many tokens are ranked beside the end of sentence; 0 if all are drawn from.
  int32_t ranked() const;
  bool must_end(int32_t sentence) const { return length_ + 1 >= length_limit(jobs_[sentence]); }
  Tensor send_turns();
  void queue_step();

  const SearchOptions& options_ = jobs_.front().options;  // for what all jobs share
  std::vector<Sentence> sentences_;
  model::Frontier frontier_;  // of the last step that was queued
  int32_t length_ = 0;        // of the samples that go on
};

}  // namespace nmt::search
