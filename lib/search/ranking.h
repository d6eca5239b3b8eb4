// One step of beam search on the device, which picks the best ways to go on, so that only those reach the host.
#pragma once

#include "search/search.h"

namespace nmt::search {

class Ranking {
 public:
  struct Way {
    int32_t row, token;
    float log_prob = 0;  // of the token
  };
  // What a step is asked. The rows of a group are adjacent, and compete with each other.
  struct Question {
    model::Frontier frontier;
    std::vector<double> scores;         // of each row
    std::vector<int32_t> group_starts;  // the first row of each
    std::vector<Way> wanted;            // whose log-probabilities are wanted as well
  };

  // `width` ways are picked for each group.
  Ranking(Predictor& predictor, Readback& results, int64_t width)
      : predictor_(predictor), results_(results), width_(width) {}

  void queue(const Question& question);

  // The answers, once the results have come.
  float log_prob_of_ending(int32_t row) const { return results_.number(row); }
  // Likeliest first. None is an end of sentence.
  std::vector<Way> best_of(size_t group) const;
  Way wanted(size_t index) const;

 private:
  Tensor send_rows(const Question& question);
  void gather_wanted(const Tensor& values, const Tensor& to);

  Predictor& predictor_;
  Readback& results_;
  int64_t width_;
  int64_t rows_ = 0, table_size_ = 0;
  std::vector<Way> gathered_;       // the wanted ways, and then the end of each row that has any
  std::vector<size_t> ends_;        // for each wanted way, the place of its row's end among those
  bool has_probabilities_ = false;  // whether the gathered values are those, or logits
};

}  // namespace nmt::search
