// Beam search of a batch. The device ranks the candidates, and the host keeps each sentence's beam.
#pragma once

#include "search/banks.h"
#include "search/ranking.h"

namespace nmt::search {

// Gives at least one hypothesis for each source. Their scores are the model's own, with no penalty.
class BeamSearch : public Search {
 public:
  using Search::Search;

  bool start() override;
  bool step() override;
  Hypotheses take_result(size_t sentence) override;

 private:
  struct Sentence {
    const Job& job;
    int32_t length_limit;
    bool stops_loops;
    Tree tree;
    Beam beam;
    std::optional<Banks> banks;
    std::optional<int32_t> looped;  // the first leader that was stopped
  };

  bool queue_step();
  Path extended(const Sentence& sentence, const Ranking::Way& way) const;
  std::vector<Path> next_candidates(const Sentence& sentence, size_t rows);
  std::vector<Path> next_constrained_candidates(const Sentence& sentence);
  static void stop_loops(Sentence& sentence);

  std::vector<Sentence> sentences_;
  Ranking ranking_{device_, predictor_, results_, jobs_.front().options.beam, alphabet_.first};
  Ranking::Question question_;               // of the last step that was queued
  std::vector<int32_t> paths_;               // of its rows, each in its sentence's tree
  size_t next_group_ = 0, next_wanted_ = 0;  // of its answers, to be read
};

}  // namespace nmt::search
