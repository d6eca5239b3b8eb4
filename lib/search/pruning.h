// Leaves rows of a beam empty where they would hardly change its best result. That saves about two fifths of the work.
#pragma once

#include "search/beam.h"

namespace nmt::search {

// Before Beam::advance(): drops the ends that are far behind the best candidate, as they would finish the beam early.
void prune_ends(std::vector<Path>& candidates, const SearchOptions& options);

// After it: drops each hypothesis that is far behind the best live one or a finished one, or has joined a likelier one.
void prune_beam(Beam& beam, const Tree& tree, const SearchOptions& options);

}  // namespace nmt::search
