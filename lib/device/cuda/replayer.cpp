#include "device/cuda/replayer.h"

#include "base/error.h"

namespace nmt::device::cuda {
namespace {

constexpr int64_t least_launches = 6;  // a graph itself costs about as much to start as a few kernels
constexpr size_t most_seen = 1 << 16;

// Equal for runs that are alike.
std::string signature_of(const std::vector<Launch>& run) {
  std::string signature;
  for (const Launch& launch : run) {
    signature.append(reinterpret_cast<const char*>(&launch.kernel), sizeof launch.kernel);
    if (launch.kernel == nullptr) signature.append(launch.bytes.data(), launch.bytes.size());
  }
  return signature;
}

bool same_extent(dim3 a, dim3 b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

bool same_parameters(const Launch& a, const Launch& b) {
  return same_extent(a.blocks, b.blocks) && same_extent(a.threads, b.threads) && a.shared_bytes == b.shared_bytes &&
         a.bytes == b.bytes;
}

// The node that the last launch on a capturing stream has made.
cudaGraphNode_t latest_node(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* nodes = nullptr;
  size_t count = 0;
#if CUDART_VERSION >= 13000
  check(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, nullptr, &count), "capture a graph");
#else
  check(cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, &count), "capture a graph");
#endif
  if (status != cudaStreamCaptureStatusActive || count != 1) fail("GPU: a kernel did not become one node of a graph");
  return nodes[0];
}

// Launches of the graph that are already queued keep their parameters.
void set_parameters(cudaGraphExec_t graph, cudaGraphNode_t node, const Launch& launch) {
  Launch::Arguments arguments = launch.arguments();
  const cudaKernelNodeParams parameters{
      const_cast<void*>(launch.kernel), launch.blocks, launch.threads, launch.shared_bytes, arguments.data(), nullptr};
  check(cudaGraphExecKernelNodeSetParams(graph, node, &parameters), "update a graph");
}

}  // namespace

void Replayer::start(std::vector<Launch>& run, cudaStream_t stream) {
  Graph* const graph = graph_for(run);
  if (graph == nullptr) {
    for (const Launch& launch : run) launch.start(launch, stream);
    return;
  }
  for (size_t i = 0; i < run.size(); ++i) {
    if (same_parameters(run[i], graph->launches[i])) continue;
    set_parameters(graph->executable.get(), graph->nodes[i], run[i]);
    std::swap(graph->launches[i], run[i]);
  }
  check(cudaGraphLaunch(graph->executable.get(), stream), "launch a graph");
  counts_.replayed += std::ssize(run);
}

Replayer::Graph* Replayer::graph_for(const std::vector<Launch>& run) {
  if (std::ssize(run) < least_launches) return nullptr;
  std::string signature = signature_of(run);
  if (const auto found = graphs_.find(signature); found != graphs_.end()) return &found->second;
  if (seen_.size() >= most_seen) seen_.clear();
  if (std::ssize(run) > room_ || seen_.insert(std::hash<std::string>()(signature)).second) return nullptr;
  try {
    Graph& graph = graphs_.emplace(std::move(signature), capture(run)).first->second;
    room_ -= std::ssize(run);
    ++counts_.graphs;
    return &graph;
  } catch (const Error& error) {
    // Nothing of the run has started, so it loses nothing but speed.
    warn_({}, fmt::format("going on without further CUDA graphs, after this: {}", error.what()));
    room_ = 0;
    return nullptr;
  }
}

// A run only launches. All that a capture forbids, such as allocating or asking for an event, was done as it was made.
// The mode leaves other threads, such as NCCL's, free to do those things meanwhile.
Replayer::Graph Replayer::capture(const std::vector<Launch>& run) {
  Graph graph{.launches = run};
  const auto end_capture = [&] {
    cudaGraph_t captured = nullptr;
    const cudaError_t status = cudaStreamEndCapture(capturing_.get(), &captured);
    graph.captured.reset(captured);
    return status;
  };
  check(cudaStreamBeginCapture(capturing_.get(), cudaStreamCaptureModeThreadLocal), "capture a graph");
  try {
    for (const Launch& launch : run) {
      launch.start(launch, capturing_.get());
      graph.nodes.push_back(launch.kernel != nullptr ? latest_node(capturing_.get()) : nullptr);
    }
  } catch (const Error&) {
    end_capture();
    throw;
  }
  check(end_capture(), "capture a graph");
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiateWithFlags(&executable, graph.captured.get(), 0), "build a graph");
  graph.executable.reset(executable);
  return graph;
}

}  // namespace nmt::device::cuda
