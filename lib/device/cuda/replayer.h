// Starts runs of launches, and turns those that come again and again into CUDA graphs.
//
// Two runs are alike if they have the same kernels and the very same library calls, in the same order. The arguments
// and grids of our own kernels may differ, as those can be set in a graph. So an update is replayed whatever its
// learning rate, dropout or sentences are, as long as its matrices have the same shapes and places.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "device/cuda/counts.h"
#include "device/cuda/launch.h"
#include "device/plugin.h"

namespace nmt::device::cuda {

class Replayer {
 public:
  Replayer(Counts& counts, WarningSink warn) : counts_(counts), warn_(warn) {}

  void start(std::vector<Launch>& run, cudaStream_t stream);

 private:
  struct Graph {
    Handle<cudaGraph_t, cudaGraphDestroy> captured;  // which owns the nodes
    Handle<cudaGraphExec_t, cudaGraphExecDestroy> executable;
    std::vector<cudaGraphNode_t> nodes;  // for each launch; null for a library's
    std::vector<Launch> launches;        // as the nodes now are
  };

  // Null if the run is to be started launch by launch.
  Graph* graph_for(const std::vector<Launch>& run);
  Graph capture(const std::vector<Launch>& run);

  Counts& counts_;
  WarningSink warn_;
  Stream capturing_ = make_stream(/*urgent=*/false);
  std::unordered_map<std::string, Graph> graphs_;
  std::unordered_set<size_t> seen_;  // hashes of the runs that have come once
  int64_t room_ = 32768;             // launches that further graphs may hold, as each takes device memory
};

}  // namespace nmt::device::cuda
