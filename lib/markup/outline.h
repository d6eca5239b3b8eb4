// Takes a segment apart into the sentences that a model should see, and all that is copied round and into them.
// Each range is one of the segment's text.
#pragma once

#include "markup/segment.h"
#include "text/sentence_breaks.h"

namespace nmt::markup {

// Something that acts as a word of its sentence, but must not change: a value, or a run of such.
struct Literal {
  static constexpr char sign = '\x01';  // stands for it among the words

  size_t at;
  text::Range range;
  SpanKind syntax;          // of its first code
  bool is_ordered = false;  // it holds an ordered code
  std::string token;        // as that of its code, if it is just one
  bool is_count = false;
};

// What a model is usually shown for the literals of a sentence: X1 to X9, Y1 and so on.
inline std::string stand_in(size_t index) {
  return index < 27 ? "XYZ"[index / 9] + std::to_string(index % 9 + 1) : "Q" + std::to_string(index);
}

// Something that the model does not see, and that goes back between the words: a tag, or a line break.
struct Mark {
  // The side of a space on which it stands, or that it stands in place of the space.
  enum class Lean : uint8_t { left, right, instead };

  size_t at;
  text::Range range;
  Lean lean;
  int pair = -1;  // a number that it shares with the tag that it opens or closes, perhaps in another sentence
};

// Where a word between spaces came from.
struct Origin {
  size_t at, byte;
};

struct Sentence {
  text::Range before;  // copied as it is: white space, tags, and stretches with no words
  std::string words;   // with single spaces, and nothing invisible. Each `at` is a place in this
  std::vector<Literal> literals;
  std::vector<Mark> marks;
  std::vector<Origin> origins;
};

struct Outline {
  std::vector<Sentence> sentences;
  text::Range after;                       // copied too
  std::vector<text::Range> foreign_words;  // which became literals, as they cannot pass through the model
};

// What depends on the model.
struct OutlineRules {
  text::IsCommonWord is_common;                    // empty if sentences are not to be split
  std::function<bool(std::string_view)> can_pass;  // a word or sign that cannot is protected too; empty if all can
};

// A sentence also ends at a wide gap, a boundary, or a tab or line break that does not merely wrap it.
// The text before `from`, which has no codes, is left out.
Outline outline_of(const Segment& segment, const OutlineRules& rules, size_t from = 0);

// Cuts a sentence of two characters or more near its middle, if it can after punctuation or else at a space.
// Returns the second part.
Sentence cut_in_two(Sentence& sentence);

}  // namespace nmt::markup
