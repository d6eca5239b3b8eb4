// The order in which a recurrent layer visits the tokens of a packed batch.
#pragma once

#include <vector>

#include "model/packed_batch.h"
#include "model/pass.h"

namespace nmt::model {

// The sentences are dealt into groups, which run apart. Each sentence has a slot: its row in the tensors of states.
// A group's slots are adjacent and longest first, so at every step those still running are its first ones.
class TimeSteps {
 public:
  enum class Direction : uint8_t { forward, backward };

  struct Step {
    int64_t first_slot;
    Tensor rows;  // the token of each running slot
  };

  // Its lists are taken from the pass's arena.
  TimeSteps(const Pass& pass, const Tokens& tokens);

  int groups() const { return static_cast<int>(groups_.size()); }
  int64_t steps(int group) const { return std::ssize(groups_[group].starts) - 1; }
  Step step(int group, int64_t index, Direction direction) const;
  // The slot of each sentence.
  const Tensor& slots() const { return slots_; }

 private:
  struct Group {
    int64_t first_slot;
    std::vector<int64_t> starts;  // of each step in the lists of rows, and the end of the last
  };

  std::vector<Group> groups_;
  Tensor forward_rows_, backward_rows_, slots_;
};

}  // namespace nmt::model
