// The file that NMT_CUDA_LAUNCH_LOG names: a line for each launch, with its FLOPs, bytes and measured seconds.
#pragma once

#include <cstdio>
#include <deque>

#include "device/cuda/runtime.h"

namespace nmt::device::cuda {

class LaunchLog {
 public:
  explicit LaunchLog(std::string path);

  // Called before and after a launch. One that is never stopped is left out.
  void start(cudaStream_t stream);
  void stop(cudaStream_t stream, const char* name, double flops, int64_t bytes);
  // A line "# name", where a profiler's range begins.
  void heading(const char* name);
  // Writes the lines of the launches that have ended.
  void write_finished();

 private:
  struct Line {
    std::string text;
    Event start, stop;
  };

  std::string path_;
  Handle<std::FILE*, std::fclose> file_;
  Event started_;
  std::deque<Line> lines_;
};

}  // namespace nmt::device::cuda
