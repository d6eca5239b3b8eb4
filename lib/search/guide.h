// Leads a beam search towards the translations of similar sources.
//
// Where a hypothesis ends as a part of an example does, the example's next token gets some more probability. It gets
// all of that if the model finds the token as likely here as it does for the example's own source. So a word that
// translates what only the example's source has gets next to none.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace nmt::search {

class Guide {
 public:
  struct Example {
    std::vector<int32_t> ids;      // with the end of sentence
    std::vector<float> log_probs;  // of each, for the example's own source
    double similarity;             // of that to the source, from 0 to 1
  };

  // A next token, as one or more examples have it.
  struct Hint {
    struct Voice {
      double weight, log_prob;
    };

    int32_t token;
    std::vector<Voice> voices;
    double weight = 0, caution = 1;  // the former of all its voices

    // What is added to the model's probability of the token, before all are scaled to a sum of 1.
    double gain(double log_prob) const;
  };

  explicit Guide(std::vector<Example> examples) : examples_(std::move(examples)) {}

  // For the token after these. Any thread may call it.
  std::vector<Hint> hints(std::span<const int32_t> said) const;

  double caution = 1;  // the higher, the less it says where the model's probabilities for the two sources differ

 private:
  std::vector<Example> examples_;
};

}  // namespace nmt::search
