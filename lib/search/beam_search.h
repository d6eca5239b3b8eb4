// Beam search of a batch. The device ranks the candidates, and the host keeps each sentence's beam.
#pragma once

#include "search/banks.h"
#include "search/ranking.h"

namespace nmt::search {

// Gives at least one hypothesis for each source. Their scores are the model's, with any guide's help and no penalty.
// With Job::skips_unlikely(), the sum of each softmax is an estimate.
class BeamSearch : public Search {
 public:
  using Search::Search;

  void join(std::span<const Job* const> jobs) override;
  void queue_step() override;
  std::vector<Hypotheses> read_step() override;
  void keep(const std::vector<bool>& stays) override { keep_where(sentences_, stays); }

 private:
  struct Sentence {
    const Job& job;
    int32_t first_row;  // that it got in the decoder when it joined
    int32_t length_limit;
    bool stops_loops;
    Tree tree;
    Beam beam;
    std::optional<Banks> banks;
    std::optional<int32_t> looped;  // the first leader that was stopped
  };

  void advance(Sentence& sentence);
  Path extended(const Sentence& sentence, const Ranking::Way& way) const;
  std::vector<Path> next_candidates(const Sentence& sentence, size_t rows);
  void follow_hints(const Sentence& sentence, int32_t row, std::vector<Path>& candidates);
  std::vector<Path> next_constrained_candidates(const Sentence& sentence);
  static void stop_loops(Sentence& sentence);
  static Hypotheses result_of(const Sentence& own);

  std::list<Sentence> sentences_;
  Ranking ranking_{predictor_, results_, shared_.beam};
  Ranking::Question question_;                   // of the last step that was queued
  std::vector<int32_t> paths_;                   // of its rows, each in its sentence's tree
  std::vector<std::vector<Guide::Hint>> hints_;  // of its rows
  size_t next_group_ = 0, next_wanted_ = 0;      // of its answers, to be read
};

}  // namespace nmt::search
