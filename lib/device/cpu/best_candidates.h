// The best candidates of one group of TopK so far. Its work grows with the candidates offered, and not with k.
#pragma once

#include <vector>

#include "device/ops.h"

namespace nmt::device::cpu {

class BestCandidates {
 public:
  explicit BestCandidates(const TopK& op) : op_(op), k_(op.ids.cols) { entries_.reserve(2 * k_); }

  // Rows come in order. At least k values of this one reach `bound`.
  void begin_row(int32_t row, float log_sum, float bound);
  float log_prob_of(float value) const;
  // A value of this row that is below it cannot be among the best.
  float floor() const { return floor_; }
  void offer(int32_t id, float value);

  // Writes the results of the group, and is then ready for the next.
  void hand_in(int64_t group);

 private:
  struct Entry {
    double total;
    int32_t row, id;
    float value, log_prob;

    // Better first.
    bool operator<(const Entry& other) const;
  };

  void keep_best();
  void raise_floor();

  const TopK& op_;
  size_t k_;
  std::vector<Entry> entries_;
  double last_total_ = -INFINITY;  // of the k-th best, when that was last found
  int32_t first_row_ = -1, row_ = 0;
  double score_ = 0;
  float log_sum_ = 0, floor_ = 0;
};

}  // namespace nmt::device::cpu
