// Passes blocks of work through a chain of stages on several threads, with the same outcome as on one.
#pragma once

#include <functional>
#include <vector>

namespace nmt::inline base {

// `worker` is in [0, threads). A worker takes its block through every stage before it reads another, so the caller
// keeps one block, and any scratch memory, for each worker.
struct Stage {
  bool in_order;
  std::function<void(int worker)> run;
};

// A stage that works on many blocks at once.
inline Stage in_parallel(std::function<void(int)> run) { return {false, std::move(run)}; }
// A stage that sees one block at a time, in the order of reading.
inline Stage in_order(std::function<void(int)> run) { return {true, std::move(run)}; }

// `read` fills the worker's block, or returns false at the end. If several blocks throw, the earliest one's
// exception is passed on.
void run_stages(int threads, const std::function<bool(int worker)>& read, const std::vector<Stage>& stages);

}  // namespace nmt::inline base
