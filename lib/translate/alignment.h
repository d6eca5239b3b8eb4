// Finds the words of a translation that answer a part of its source, and so the places of its tags.
//
// The evidence is how much less likely the model finds each word once that part is hidden from it. That needs no
// attention weights, so it serves any architecture, and ensembles.
#pragma once

#include "translate/preparer.h"

namespace nmt::translate {

struct Word {
  std::string gap, text;  // the white space before it, and itself
  text::Range bytes;      // in what the model said
  int phrase = -1;        // that it is, if any
  float log_prob = 0;
  std::vector<float> losses;  // of log-probability, for each hidden part; none for a word that was put in
};

struct PlacedMark {
  size_t word;  // before which it stands
  const markup::Mark* mark;
};

// The parts of the source whose words must be known to place its marks. Each is of whole words.
std::vector<text::Range> parts_for_marks(const Source& source);

// A range of words is a text::Range that counts them.
class Alignment {
 public:
  // `hidden` are the parts to which the words' losses belong. Of any other part, only its position is known.
  Alignment(const Source& source, std::span<const text::Range> hidden, const std::vector<Word>& words)
      : source_(source), hidden_(hidden), words_(words) {}

  // The words that the model said in place of a phrase. If it said none, an empty range where they would be.
  text::Range words_instead_of(const Phrase& phrase, double least_evidence = 0) const;
  // All the marks, in their new order. Pairs nest as they did, and single marks keep their order.
  std::vector<PlacedMark> place_marks() const;

 private:
  struct Child;
  struct Choice {
    text::Range words;
    double score;
  };

  double position_of(size_t word) const;
  size_t word_at(size_t byte) const;
  std::vector<double> gains_for(const text::Range& part) const;
  Choice best_words(const text::Range& part, const text::Range& within, std::span<const Child> others) const;
  size_t gap_for(size_t at, const text::Range& part, const text::Range& within, std::span<const Child> others) const;
  void place(const text::Range& marks, const text::Range& part, const text::Range& within,
             std::vector<PlacedMark>& placed) const;

  const Source& source_;
  std::span<const text::Range> hidden_;
  const std::vector<Word>& words_;
};

}  // namespace nmt::translate
