#include "search/search.h"

#include <algorithm>
#include <cmath>

namespace nmt::search {

void Readback::queue(device::Device& device, const Tensor& results) {
  values_.resize(results.size());
  ticket_ = device.download(values_.data(), results);
}

float Readback::number(int64_t index) const {
  if (std::isnan(values_[index])) fail(not_a_number, "the model's output is not a number");
  return values_[index];
}

int32_t Search::length_limit(const Job& job) const {
  return std::min(job.options.most_steps(std::ssize(job.example.source)), predictor_.longest_output());
}

}  // namespace nmt::search
