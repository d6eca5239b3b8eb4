// Batched beam search over ids. The device picks each sentence's best candidates, and the host keeps the beams.
#pragma once

#include "decode/search.h"

namespace nmt::decode {

// Gives from 1 to `beam` hypotheses for each source, best first.
class BeamSearch : public Search {
 public:
  using Search::Search;
  BeamSearch(device::Device& device, model::Model& model, const Tensor& weights, const tokenizer::Lexicon& lexicon,
             const SearchOptions& options)
      : Search(device, {{&model, weights}}, lexicon, options) {}

  std::vector<Hypotheses> search(std::span<const Sentence> sources);

 private:
  // A token of a hypothesis. Hypotheses share their beginnings, so a step copies none.
  struct Node {
    int32_t token, before;  // -1 before the first
  };
  // A row of the frontier.
  struct Live {
    double log_prob = 0;
    int32_t node = -1;
    bool shows = false;
  };
  struct Candidate {
    double log_prob;
    int32_t parent, token;
  };
  struct Finished {
    double score;
    int32_t node;
  };

  bool start() override;
  bool step() override;
  Hypotheses take_result(size_t sentence) override;

  void queue_step();
  void list_candidates(size_t group, bool must_end);
  void extend(int32_t sentence, model::Frontier& next, std::vector<Live>& next_live);

  std::vector<Node> nodes_;
  std::vector<Live> live_;
  std::vector<int32_t> group_starts_;  // of each sentence's rows in the frontier, and the end of the last
  std::vector<Candidate> ends_, others_, candidates_;
  std::vector<std::vector<Finished>> finished_;  // for each sentence
  int32_t length_ = 0;                           // of the live hypotheses
};

}  // namespace nmt::decode
