// Takes a text apart into the sentences that a model should see, and all that is copied round and into them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "markup/spans.h"
#include "text/sentence_breaks.h"

namespace nmt::markup {

// Something that acts as a word of its sentence, but must not change: a placeholder, an address, or a run of such.
struct Literal {
  static constexpr char sign = '\x01';  // stands for it among the words

  size_t at;
  std::string text;
  SpanKind kind;         // of its first span
  bool ordered = false;  // it holds an unnumbered format
};

// Something that the model does not see, and that goes back between the words: a tag, or a line break.
struct Mark {
  // The side of a space on which it stands, or that it stands in place of the space.
  enum class Lean : uint8_t { left, right, instead };

  size_t at;
  std::string text;
  Lean lean;
  int pair = -1;  // a number that it shares with the tag that it opens or closes, perhaps in another segment
};

struct Segment {
  std::string before;  // copied as it is: white space, tags, and stretches with no words
  std::string words;   // with single spaces, and nothing invisible
  std::vector<Literal> literals;
  std::vector<Mark> marks;
};

struct Outline {
  std::vector<Segment> segments;
  std::string after;  // copied too
};

// What depends on the model.
struct OutlineRules {
  text::IsCommonWord is_common;             // empty if sentences are not to be split
  std::function<bool(char32_t)> can_spell;  // a symbol that it cannot is protected too; empty if it spells all
  bool knows_escapes = false;               // &apos; and the like are then words as any other
};

// A segment ends with its sentence, or at a wide gap, a tag such as <p>, or a tab or line break that is not inside a
// sentence. The text is valid UTF-8.
Outline outline_of(std::string_view text, const OutlineRules& rules);

// The entities with which the tokeniser of Moses writes punctuation.
bool is_moses_escape(std::string_view span);
std::string without_moses_escapes(std::string_view text);

// Cuts a segment of two characters or more near its middle, if it can after punctuation or else at a space.
// Returns the second part.
Segment cut_in_two(Segment& segment);

// Soft hyphens, zero-width spaces, marks of direction and the like.
bool is_invisible(char32_t code);
// Whether a text has only those, and white space.
bool shows_nothing(std::string_view text);

}  // namespace nmt::markup
