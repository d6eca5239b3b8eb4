// What an Engine gives for one segment.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "markup/segment.h"

namespace nmt::translate {

// A reason to doubt a translation. The model's words are never patched, so this is all that is done about one.
struct Issue {
  enum class Kind : uint8_t {
    untranslated,  // there is no translation with the source's codes
    loop,          // the best hypothesis kept repeating itself
    length,        // it is cut off at the limit of length
    invention,     // it does not seem to depend on its source
    copy,          // it is still the source's words
    code,          // a placeholder had to be put in, moved or taken out
    number,        // one of the source is not there, in any form
    term,          // one is missing
    unknown,       // the model lacks a character that it wanted to write, or one of a word that is copied
    split,         // a sentence was too long for the model, and its parts were translated one by one
    invalid,       // the input had bytes that are not UTF-8
  };

  Kind kind;
  std::string message;

  // Whether the translation is of no use.
  bool is_failure() const { return kind <= Kind::invention; }
};

constexpr std::array<std::string_view, 11> names_of(Issue::Kind /*any*/) {
  return {"untranslated", "loop", "length",  "invention", "copy",   "code",
          "number",       "term", "unknown", "split",     "invalid"};
}

inline void add_new_issues(std::vector<Issue>& issues, std::span<const Issue> further) {
  for (const Issue& issue : further) {
    if (std::ranges::count(issues, issue.message, &Issue::message) == 0) issues.push_back(issue);
  }
}

// On one line.
inline std::string describe(std::span<const Issue> issues) {
  std::string all;
  for (const Issue& issue : issues) all += (all.empty() ? "" : "; ") + issue.message;
  return all;
}

struct TokenCounts {
  uint64_t source = 0, unknown = 0, output = 0;  // the unknown ones are among those of the source
  uint64_t terms = 0;                            // that the source has, other than names
  uint64_t remembered = 0;                       // segments and sentences that came from the memory

  void operator+=(const TokenCounts& other) {
    source += other.source, unknown += other.unknown, output += other.output, terms += other.terms;
    remembered += other.remembered;
  }
};

struct Result {
  markup::Segment segment;  // with each code of the source; the source itself if it is untranslated
  double score = 0;         // the mean of its sentences'; 0 if it has none
  std::vector<Issue> issues;
  std::vector<std::array<size_t, 2>> alignment;  // a source word and a target word, counted between white space
  std::vector<Result> alternatives;              // further hypotheses, best first, or further samples
  TokenCounts tokens;
  bool is_from_memory = false;  // all of it, with no word of the model's

  bool has_failed() const { return std::ranges::any_of(issues, &Issue::is_failure); }
};

// A given pair, as the model judges it.
struct PairScore {
  std::vector<int32_t> source, target;
  std::vector<float> log_probs;  // of each id of the target
  double score = 0;              // -inf if the pair is too long for the model
};

}  // namespace nmt::translate
