#include "search/search.h"

#include <algorithm>
#include <cmath>

namespace nmt::search {

void Readback::queue(const Tensor& results) {
  values_.resize(results.size());
  ticket_ = device_.download(values_.data(), results);
}

float Readback::number(int64_t index) const {
  if (std::isnan(values_[index])) fail(not_a_number, "the model's output is not a number");
  return values_[index];
}

std::vector<model::Example> Search::examples() const {
  std::vector<model::Example> all(jobs_.size());
  std::ranges::transform(jobs_, all.begin(), &Job::example);
  return all;
}

bool Search::start_decoding(int64_t row_words) {
  Demand demand{.rows_each = 0, .total_rows = 0, .row_words = row_words};
  for (const Job& job : jobs_) {
    const int64_t rows = job.rows();
    demand.rows_each = std::max(demand.rows_each, rows);
    demand.total_rows += rows * length_limit(job);
  }
  std::vector<model::Example> batch = examples();
  const float contrast = jobs_.front().options.contrast;
  if (contrast > 0) {
    for (const Job& job : jobs_) batch.push_back({job.unrelated});
    demand.total_rows *= 2;
  }
  return predictor_.start(batch, demand, contrast);
}

int32_t Search::length_limit(const Job& job) const {
  const auto scaled = static_cast<int32_t>(job.options.length_ratio * static_cast<double>(job.example.source.size()));
  return std::min(scaled + 12, predictor_.longest_output());
}

}  // namespace nmt::search
