// Sentences that are searched together, with all that their search needs. For one thread at a time.
#pragma once

#include <optional>

#include "search/job_queue.h"
#include "search/search.h"

namespace nmt::search {

// It keeps its memory when its last sentence has left, for the next ones.
class Batch {
 public:
  explicit Batch(const Ensemble& ensemble) : ensemble_(ensemble) {}

  // Queues a step, which the new jobs join. Until the batch is empty, they all have one shape.
  void begin_step(device::Device& device, std::span<const Entry> joining);
  // Waits for the step. The rest is as in Search.
  std::vector<Hypotheses> end_step();
  void keep(const std::vector<bool>& stays) { search_->keep(stays); }
  // Frees its memory, as after a failure.
  void clear() {
    search_.reset();
    predictor_.reset();
  }

 private:
  const Ensemble& ensemble_;
  std::optional<Predictor> predictor_;
  std::unique_ptr<Search> search_;
  Job::Shape shape_;  // of that search
};

}  // namespace nmt::search
