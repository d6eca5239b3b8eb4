#include "search/loops.h"

#include <algorithm>

namespace nmt::search {
namespace {

constexpr size_t longest_period = 24;

// The tokens at the end that repeat those just before them, if they make `times` more copies and `least` tokens.
size_t trailing_repeats(std::span<const int32_t> ids, size_t times, size_t least) {
  for (size_t period = 1; period <= longest_period && period * (times + 1) <= ids.size(); ++period) {
    size_t run = 0;
    while (run + period < ids.size() && ids[ids.size() - 1 - run] == ids[ids.size() - 1 - run - period]) ++run;
    if (run >= std::max(times * period, least)) return run;
  }
  return 0;
}

}  // namespace

size_t repeats_at_end(std::span<const int32_t> ids) { return trailing_repeats(ids, 2, 6); }

bool should_stop_loops(const Job& job) {
  for (size_t size = job.example.source.size(); job.options.stops_loops && size > 0; --size) {
    if (trailing_repeats(job.example.source.first(size), 2, 4) > 0) return false;
  }
  return job.options.stops_loops;
}

}  // namespace nmt::search
