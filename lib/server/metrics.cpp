#include "server/metrics.h"

#include <fmt/format.h>

namespace nmt::server {

void Metrics::count_request(std::string_view protocol, int status, double seconds) {
  const std::lock_guard lock(mutex_);
  ++requests_[{protocol, status}];
  for (size_t i = 0; i < bounds.size(); ++i) within_[i] += seconds <= bounds[i] ? 1 : 0;
  ++count_, seconds_ += seconds;
}

std::string Metrics::text() const {
  std::string text;
  const auto declare = [&](std::string_view name, std::string_view type, std::string_view help) {
    text += fmt::format("# HELP nmt_{0} {1}.\n# TYPE nmt_{0} {2}\n", name, help, type);
  };
  const auto add = [&](std::string_view name, uint64_t value, std::string_view help) {
    declare(name, name.ends_with("_total") ? "counter" : "gauge", help);
    text += fmt::format("nmt_{} {}\n", name, value);
  };
  add("requests_at_work", at_work, "Requests that are being answered, this one among them");
  add("characters_total", characters, "Characters translated");
  add("segments_total", segments, "Lines and passages translated");
  add("memory_matches_total", remembered, "Segments and sentences taken from a memory");
  add("doubtful_segments_total", doubtful, "Segments with an issue");
  add("corrections_total", corrections, "Corrections learnt since the start");

  const std::lock_guard lock(mutex_);
  declare("requests_total", "counter", "Requests answered");
  for (const auto& [key, count] : requests_)
    text += fmt::format("nmt_requests_total{{protocol=\"{}\",status=\"{}\"}} {}\n", key.first, key.second, count);
  declare("request_seconds", "histogram", "From the head of a request to its answer");
  for (size_t i = 0; i < bounds.size(); ++i)
    text += fmt::format("nmt_request_seconds_bucket{{le=\"{}\"}} {}\n", bounds[i], within_[i]);
  return text + fmt::format(
                    "nmt_request_seconds_bucket{{le=\"+Inf\"}} {0}\nnmt_request_seconds_sum {1}\n"
                    "nmt_request_seconds_count {0}\n",
                    count_, seconds_);
}

}  // namespace nmt::server
