// Scores how likely each pair is to be a translation, by what sets the section's pairs apart from decoys: sources that
// are given another pair's target.
#pragma once

#include "prepare/filter/section.h"

namespace nmt::prepare::filter {

// Fewer distinct pairs than this teach too little.
constexpr size_t least_teaching_pairs = 100;

enum class Learning : uint8_t {
  done,
  too_few,    // every score is 0
  unrelated,  // the pairs are hardly better than the decoys
};

// Sets each pair's score.
Learning score_alignment(Section& section, WorkerTeam& team);

}  // namespace nmt::prepare::filter
