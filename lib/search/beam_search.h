// Beam search of a batch. The device ranks the candidates, and the host keeps each sentence's beam.
#pragma once

#include "search/ranking.h"
#include "search/spare_beam.h"

namespace nmt::search {

// Gives from 1 to `beam` hypotheses for each source.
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
    std::optional<SpareBeam> spares;
    std::optional<int32_t> looped;  // the first leader that was stopped
  };

  bool queue_step();
  void ask_about(int32_t sentence, std::span<const int32_t> live, bool is_spare);
  Path extended(const Sentence& sentence, const Ranking::Way& way) const;
  std::vector<Path> next_candidates(const Sentence& sentence, size_t rows);
  void add_suggestions(int32_t sentence, std::span<const Path> plain, std::vector<Path>& spare);
  static void stop_loops(Sentence& sentence, std::vector<int32_t>& live, bool has_leader);

  std::vector<Sentence> sentences_;
  Ranking ranking_{device_, predictor_, results_, jobs_.front().options.beam, alphabet_.first};
  Ranking::Question question_;               // of the last step that was queued
  std::vector<int32_t> paths_;               // of its rows, each in its sentence's tree
  size_t next_group_ = 0, next_wanted_ = 0;  // of its answers, to be read
};

}  // namespace nmt::search
