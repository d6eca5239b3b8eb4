// Batched beam search over ids.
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
  class Beam;

  std::vector<Hypotheses> decode(std::span<const model::Example> batch) override;
};

}  // namespace nmt::decode
