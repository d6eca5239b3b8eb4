#include "device/cuda/launch_log.h"

#include "base/error.h"

namespace nmt::device::cuda {

LaunchLog::LaunchLog(std::string path) : path_(std::move(path)), file_(std::fopen(path_.c_str(), "we")) {
  if (!file_) fail_system("write", path_);
}

void LaunchLog::start(cudaStream_t stream) {
  started_ = make_event(/*timed=*/true);
  record(started_, stream);
}

void LaunchLog::stop(cudaStream_t stream, const char* name, double flops, int64_t bytes) {
  lines_.push_back({fmt::format("{}\t{:.0f}\t{}", name, flops, bytes), std::move(started_), make_event(true)});
  record(lines_.back().stop, stream);
}

void LaunchLog::heading(const char* name) { lines_.push_back({fmt::format("# {}", name)}); }

void LaunchLog::write_finished() {
  for (; !lines_.empty(); lines_.pop_front()) {
    Line& line = lines_.front();
    if (line.stop && !has_happened(line.stop)) break;
    if (line.stop) line.text += fmt::format("\t{:.7f}", seconds_between(line.start, line.stop));
    if (std::fputs((line.text + '\n').c_str(), file_.get()) < 0) fail_system("write", path_);
  }
  if (std::fflush(file_.get()) != 0) fail_system("write", path_);
}

}  // namespace nmt::device::cuda
