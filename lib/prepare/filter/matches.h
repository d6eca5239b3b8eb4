// Learns which words translate each other, from the pairs in which they occur together, and finds how well each word
// of a pair is matched on the other side.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "prepare/filter/section.h"

namespace nmt::prepare::filter {

// The source of one pair with the target of the same pair, or of another. The latter is a decoy.
using Candidate = std::array<uint32_t, 2>;

// A match is kind * match_levels + level. The kind says how common the word is, and how steadily it is translated.
// The level says how near the other side comes to its best translation; the highest is for the same word.
using Match = uint8_t;
constexpr int match_kinds = 22, match_levels = 11;

// A match for each stem of one side of each candidate.
struct Matches {
  std::vector<Match> all;
  std::vector<uint32_t> starts;

  std::span<const Match> of(size_t candidate) const {
    return std::span(all).subspan(starts[candidate], starts[candidate + 1] - starts[candidate]);
  }
};

// Counts only the pairs that teach. A candidate's own pairs are left out of the counts by which it is judged: else
// the rare words of a misaligned pair would prove each other.
Matches find_matches(const Section& section, const std::vector<bool>& teaches, std::span<const Candidate> candidates,
                     int which, WorkerTeam& team);

}  // namespace nmt::prepare::filter
