// Simulated stream capture and graphs. A captured stream records its work and runs none, and a graph is that list.
#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "gpu-sim/sim.h"

using namespace nmt::sim;

struct CUgraphNode_st {
  std::function<bool()> work;
  bool is_kernel;
};

struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
  std::shared_ptr<bool> alive = std::make_shared<bool>(true);
};

struct CUgraphExec_st {
  std::vector<cudaGraphNode_t> origins;
  std::shared_ptr<bool> origins_alive;
  std::vector<std::function<bool()>> work;
};

namespace nmt::sim {
namespace {

struct Capture {
  std::unique_ptr<CUgraph_st> graph = std::make_unique<CUgraph_st>();
  cudaStreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  cudaGraphNode_t latest = nullptr;
  bool invalidated = false;
};

std::map<cudaStream_t, Capture>& captures() {
  static auto& all = *new std::map<cudaStream_t, Capture>;
  return all;
}

}  // namespace

bool is_capturing(cudaStream_t stream) { return captures().contains(stream); }

void add_node(cudaStream_t stream, std::function<bool()> work, bool is_kernel) {
  Capture& capture = captures().at(stream);
  capture.latest = &capture.graph->nodes.emplace_back(CUgraphNode_st{std::move(work), is_kernel});
}

bool breaks_capture() {
  const auto held = lock();
  bool breaks = false;
  for (auto& [stream, capture] : captures()) {
    const bool own = capture.thread == std::this_thread::get_id();
    if (capture.mode == cudaStreamCaptureModeGlobal || (capture.mode == cudaStreamCaptureModeThreadLocal && own))
      breaks = capture.invalidated = true;
  }
  return breaks;
}

}  // namespace nmt::sim

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  const auto held = lock();
  if (stream == nullptr) return cudaErrorStreamCaptureUnsupported;
  return captures().emplace(stream, Capture{.mode = mode}).second ? cudaSuccess : cudaErrorIllegalState;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  const auto held = lock();
  *graph = nullptr;
  auto ended = captures().extract(stream);
  if (ended.empty()) return cudaErrorIllegalState;
  if (ended.mapped().thread != std::this_thread::get_id()) return cudaErrorStreamCaptureWrongThread;
  if (ended.mapped().invalidated) return cudaErrorStreamCaptureInvalidated;
  *graph = ended.mapped().graph.release();
  return cudaSuccess;
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long* id,
                                     cudaGraph_t* graph, const cudaGraphNode_t** dependencies,
#if CUDART_VERSION >= 13000
                                     const cudaGraphEdgeData** /*edges*/,
#endif
                                     size_t* count) {
  const auto held = lock();
  if (id != nullptr || graph != nullptr) fault("a capture's id and graph are not simulated");
  *status = cudaStreamCaptureStatusNone;
  if (!is_capturing(stream)) return cudaSuccess;
  const Capture& capture = captures().at(stream);
  *status = capture.invalidated ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
  *dependencies = &capture.latest;
  *count = capture.latest != nullptr ? 1 : 0;
  return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  *graph->alive = false;
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph, unsigned long long flags) {
  if (graph == nullptr) return cudaErrorInvalidValue;
  if (flags != 0) fault("a graph's flags are not simulated");
  *executable = new CUgraphExec_st{.origins_alive = graph->alive};
  for (CUgraphNode_st& node : graph->nodes) {
    (*executable)->origins.push_back(&node);
    (*executable)->work.push_back(node.work);
  }
  return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}

cudaError_t cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                             const cudaKernelNodeParams* parameters) {
  const auto held = lock();
  if (!*executable->origins_alive) fault("a node was named after its graph had been destroyed");
  const auto found = std::find(executable->origins.begin(), executable->origins.end(), node);
  if (found == executable->origins.end() || !node->is_kernel) return cudaErrorInvalidValue;
  if (parameters->kernelParams == nullptr || parameters->extra != nullptr) return cudaErrorInvalidValue;
  if (is_wrong("graphs")) return cudaSuccess;
  const cudaLaunchConfig_t config{parameters->gridDim, parameters->blockDim, parameters->sharedMemBytes};
  return kernel_work(config, parameters->func, parameters->kernelParams,
                     executable->work[found - executable->origins.begin()]);
}

// The work is copied, as later changes to the graph leave this launch alone.
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  const auto held = lock();
  if (is_capturing(stream)) return cudaErrorStreamCaptureUnsupported;
  for (const auto& work : executable->work) enqueue(stream, work);
  return cudaSuccess;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
