// How a search knows that a hypothesis says one thing over and over.
#pragma once

#include "search/job.h"

namespace nmt::search {

// If the ids end in a loop, how many of them are the repeats; else 0.
size_t repeats_at_end(std::span<const int32_t> ids);

// False if the job's source repeats itself enough that its translation may well do so.
bool should_stop_loops(const Job& job);

}  // namespace nmt::search
