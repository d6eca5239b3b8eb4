// Finds the words of a translation that answer a part of its source: the places of its tags, and its word alignment.
//
// The evidence is how much less likely the model finds each word once that part is hidden from it. That needs no
// attention weights, so it serves any architecture, and ensembles.
#pragma once

#include "translate/output.h"

namespace nmt::translate {

struct Probe {
  text::Range hidden;         // in `shown`
  std::vector<float> losses;  // of log-probability, for each word
};

// The parts of the source to hide, each of whole words: those that its marks need, and with `aligns` every word.
std::vector<Probe> choose_probes(const MaskedSentence& sentence, std::span<const Word> words, bool aligns);

struct PlacedMark {
  size_t word;  // before which it stands
  markup::Mark mark;
};

// All the marks, in their new order. Pairs nest as they did, and single marks keep their order. Where a part has no
// probe, its position alone decides.
std::vector<PlacedMark> place_marks(const MaskedSentence& sentence, std::span<const Word> words,
                                    std::span<const Probe> probes);

struct Link {
  size_t byte;  // in the segment
  size_t word;
};

// Sorted by word.
std::vector<Link> link_words(const MaskedSentence& sentence, std::span<const Word> words,
                             std::span<const Probe> probes);

}  // namespace nmt::translate
