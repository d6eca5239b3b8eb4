// Counts of what a server has done, for Prometheus.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <string>

namespace nmt::server {

class Metrics {
 public:
  // The name of the protocol must last.
  void count_request(std::string_view protocol, int status, double seconds);
  std::string text() const;

  std::atomic<uint64_t> at_work = 0, characters = 0, segments = 0, remembered = 0, doubtful = 0, corrections = 0;

 private:
  static constexpr auto bounds = std::to_array<double>({0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30});

  mutable std::mutex mutex_;
  std::map<std::pair<std::string_view, int>, uint64_t> requests_;
  std::array<uint64_t, bounds.size()> within_{};
  uint64_t count_ = 0;
  double seconds_ = 0;
};

}  // namespace nmt::server
