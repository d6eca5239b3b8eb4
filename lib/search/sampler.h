// Draws one translation of each sentence, token by token, on the device.
#pragma once

#include "search/search.h"

namespace nmt::search {

// The random numbers follow from the example's key and the step alone. The score is the model's, with no temperature.
class Sampler : public Search {
 public:
  using Search::Search;

  void join(std::span<const Job* const> jobs) override;
  void queue_step() override;
  std::vector<Hypotheses> read_step() override;
  void keep(const std::vector<bool>& stays) override { keep_where(sentences_, stays); }

 private:
  struct Sentence {
    const Job& job;
    int32_t row;  // in the decoder
    int32_t length_limit;
    bool stops_loops;
    Hypothesis sample;
    bool shows = false;  // whether any of its tokens is not blank

    bool must_end() const { return std::ssize(sample.ids) + 1 >= length_limit; }
  };

  Tensor send_turns();
  // Whether the sample has ended.
  bool extend(Sentence& sentence, int32_t id, float log_prob) const;

  std::list<Sentence> sentences_;
};

}  // namespace nmt::search
