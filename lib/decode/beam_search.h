// Batched beam search over ids.
#pragma once

#include "decode/search.h"

namespace nmt {

// Gives from 1 to `beam` hypotheses for each source, best first.
class BeamSearch : public Search {
 public:
  using Search::Search;
  BeamSearch(Device& device, Model& model, const Tensor& weights, const Lexicon& lexicon, const SearchOptions& options)
      : Search(device, {{&model, weights}}, lexicon, options) {}

  std::vector<Hypotheses> search(std::span<const Sentence> sources);

 private:
  class Beam;

  std::vector<Hypotheses> decode(std::span<const Example> batch) override;
};

}  // namespace nmt
