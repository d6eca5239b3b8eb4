// What an Engine gives for one segment.
#pragma once

#include <array>

#include "markup/segment.h"

namespace nmt::translate {

// A reason to doubt a translation. The model's words are never patched, so this is all that is done about one.
struct Issue {
  enum class Kind : uint8_t {
    untranslated,  // there is no translation with the source's codes
    loop,          // the best hypothesis kept repeating itself
    length,        // it is cut off at the limit of length
    code,          // a placeholder had to be put in, moved or taken out
    number,        // one of the source is not there, in any form
    term,          // one is missing
    unknown,       // the model lacks a character that it wanted to write
    split,         // a sentence was too long for the model, and its parts were translated one by one
    invalid,       // the input had bytes that are not UTF-8
  };

  Kind kind;
  std::string message;

  // Whether the translation is of no use.
  bool is_failure() const { return kind <= Kind::length; }
};

constexpr std::array<std::string_view, 9> names_of(Issue::Kind /*any*/) {
  return {"untranslated", "loop", "length", "code", "number", "term", "unknown", "split", "invalid"};
}

struct TokenCounts {
  uint64_t source = 0, unknown = 0, output = 0;  // the unknown ones are among those of the source

  void operator+=(const TokenCounts& other) {
    source += other.source, unknown += other.unknown, output += other.output;
  }
};

struct Result {
  markup::Segment segment;  // with each code of the source; the source itself if it is untranslated
  double score = 0;         // the mean of its sentences'; 0 if it has none
  std::vector<Issue> issues;
  std::vector<std::array<size_t, 2>> alignment;  // a source word and a target word, counted between white space
  std::vector<Result> alternatives;              // further hypotheses, best first, or further samples
  TokenCounts tokens;
};

// A given pair, as the model judges it.
struct PairScore {
  std::vector<int32_t> source, target;
  std::vector<float> log_probs;  // of each id of the target
  double score = 0;              // -inf if the pair is too long for the model
};

}  // namespace nmt::translate
