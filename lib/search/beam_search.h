// Batched beam search over ids. The device picks each sentence's best candidates, and the host keeps the beams.
//
// Constraints leave the beam as it is, since a hypothesis that says a wanted phrase too early would crowd out one that
// will say it in time. They get a few spare rows beside it, and the results of both are ranked with their penalties.
//
// Pruning leaves rows of the beam empty where they would hardly change the best result. It spares sentences with
// constraints, whose best result may be an unlikely one.
#pragma once

#include <cmath>

#include "search/search.h"

namespace nmt::search {

// Gives from 1 to `beam` hypotheses for each source, best first.
class BeamSearch : public Search {
 public:
  using Search::Search;
  BeamSearch(device::Device& device, model::Model& model, const model::Weights* weights,
             const tokenizer::Lexicon& lexicon, const SearchOptions& options)
      : Search(device, {{&model, weights}}, lexicon, options) {}

  std::vector<Hypotheses> search(std::span<const Sentence> sources);

 private:
  // A token of a hypothesis. Hypotheses share their beginnings, so a step copies none.
  struct Node {
    int32_t token, before;  // -1 before the first
    float log_prob;
  };
  // A row of the frontier.
  struct Live {
    double log_prob = 0, penalty = 0;
    int32_t node = -1;
    bool shows = false;
    bool is_spare = false;
  };
  struct Candidate {
    double log_prob;
    int32_t parent, token;
    double penalty = 0;

    bool ends() const { return token == model::end_of_sentence; }
    double rank() const { return log_prob - penalty; }
  };
  struct Suggestion {
    int32_t row, token;
  };
  struct Finished {
    double score;
    int32_t node;
    Ending ending;
    double rank = 0;                          // the score before it is normalised
    bool is_whole = false, is_spare = false;  // whole: with no penalty
  };
  // What is known of a sentence beside its live hypotheses.
  struct Outcome {
    std::vector<Finished> finished;
    size_t spare_ends = 0;           // among those
    std::optional<Finished> looped;  // the first leader that was stopped, without its repeats
  };

  bool start() override;
  bool step() override;
  Hypotheses take_result(size_t sentence) override;

  bool prunes(int32_t sentence) const { return options_.prunes && constraints_[sentence] == nullptr; }
  // A candidate is far behind one that is over `beam` times as likely, so a wider beam still searches more.
  double pruning_margin() const { return std::log(options_.beam); }
  Sentence ids_of(int32_t node) const;
  void queue_step();
  std::vector<int32_t> places_to_gather(int64_t stride);
  void list_candidates(size_t group, std::vector<Candidate>& ends, std::vector<Candidate>& others) const;
  void list_suggestions(int32_t first_row, int32_t end_row);
  double penalty_of(int32_t sentence, const Candidate& candidate) const;
  void extend_beam(int32_t sentence);
  bool is_hopeless(int32_t sentence, const Candidate& candidate, std::span<const Live> kept) const;
  void extend_spares(int32_t sentence);
  void finish(int32_t sentence, Candidate end);
  void follow(int32_t sentence, const Candidate& chosen, bool leads, bool is_spare);
  bool stop_if_looping(int32_t sentence, const Live& live, bool leads);

  std::vector<Node> nodes_;
  std::vector<Live> live_, next_live_;
  model::Frontier next_;
  std::vector<int32_t> group_starts_;    // of each sentence's rows, of its spare ones, and the end of the last
  std::vector<Suggestion> suggestions_;  // by row; a row that has any begins with the end of sentence
  bool has_probabilities_ = false;       // whether the step's values are those, or logits
  std::vector<Candidate> ends_, others_, candidates_, spares_;  // of the sentence in hand
  bool must_end_ = false;                                       // and whether that is at its limit
  std::vector<Outcome> outcomes_;                               // for each sentence
  int32_t length_ = 0;                                          // of the live hypotheses
};

}  // namespace nmt::search
