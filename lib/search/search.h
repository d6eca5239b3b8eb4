// The search of one batch, step by step: what beam search, sampling and the scoring of pairs share.
// Sentences join and leave between steps. Limits and stopping are per sentence, so no result depends on its batch.
#pragma once

#include <bit>
#include <list>

#include "base/error.h"
#include "search/predictor.h"

namespace nmt::search {

// The results of a step, on their way from the device to the host.
class Readback {
 public:
  // Queues the copy of a dense tensor. It can be read after wait().
  void queue(device::Device& device, const Tensor& results);
  void wait(device::Device& device) const { device.finish(ticket_); }
  // Fails if the model has given NaN.
  float number(int64_t index) const;
  int32_t id(int64_t index) const { return std::bit_cast<int32_t>(values_[index]); }

  static constexpr Code not_a_number{"not-a-number"};

 private:
  std::vector<float> values_;
  device::Ticket ticket_ = 0;
};

// Steps are only queued, so two searches that take turns keep a GPU busy while the host reads their results.
class Search {
 public:
  // For jobs of the shape of this one.
  Search(Predictor& predictor, const Job& like)
      : predictor_(predictor), shared_(like.options), skips_unlikely_(like.skips_unlikely()) {
    predictor.restart(like);
  }
  virtual ~Search() = default;

  // They follow the sentences that it has, and must outlive their stay.
  virtual void join(std::span<const Job* const> jobs) = 0;
  virtual void queue_step() = 0;
  void wait() { results_.wait(predictor_.device()); }
  // After wait(). Gives the hypotheses of each sentence, or none if it goes on.
  virtual std::vector<Hypotheses> read_step() = 0;
  // Says for each sentence whether it stays. One that has ended must not.
  virtual void keep(const std::vector<bool>& stays) = 0;

 protected:
  // In steps, the last of which gives the end of sentence.
  int32_t length_limit(const Job& job) const;

  Predictor& predictor_;
  const SearchOptions shared_;  // only for what belongs to the shape
  const bool skips_unlikely_;
  Readback results_;
};

template <class T>
void keep_where(std::list<T>& items, const std::vector<bool>& stays) {
  auto item = items.begin();
  for (const bool is_kept : stays) item = is_kept ? std::next(item) : items.erase(item);
}

}  // namespace nmt::search
