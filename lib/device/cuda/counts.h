// What the back end has done so far, for tests and for a first look at a new GPU.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace nmt::device::cuda {

struct Counts {
  int64_t launches = 0;
  int64_t replayed = 0;  // of those launches, as parts of a graph
  int64_t graphs = 0;
  int64_t heuristic_queries = 0, heuristic_microseconds = 0;
  // The two fallbacks from cuBLASLt.
  int64_t declined_epilogues = 0, declined_gemms = 0;

  std::map<std::string, int64_t> by_name() const {
    return {{"launches", launches},
            {"replayed", replayed},
            {"graphs", graphs},
            {"heuristic_queries", heuristic_queries},
            {"heuristic_microseconds", heuristic_microseconds},
            {"declined_epilogues", declined_epilogues},
            {"declined_gemms", declined_gemms}};
  }
};

}  // namespace nmt::device::cuda
