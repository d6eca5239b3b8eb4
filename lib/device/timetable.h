// The order in which a recurrent layer visits the tokens of a packed batch.
#pragma once

#include <vector>

#include "device/tensor.h"

namespace nmt::device {

// The sentences are dealt into groups, one for each lane of the device at most. Each sentence has a slot: its row in
// the tensors of states. A group's slots are adjacent and longest first, so those still running are its first ones.
struct Timetable {
  struct Group {
    int64_t first_slot;
    std::vector<int64_t> starts;  // of each step in the lists of rows, and the end of the last

    int64_t steps() const { return std::ssize(starts) - 1; }
  };

  std::vector<Group> groups;
  Tensor rows[2];    // lists of the token of each running slot at each step, going forward and going backward
  Tensor sentences;  // dense i32 [slots, 2]: the first token and the length

  Tensor rows_at(const Group& group, int64_t step, int direction) const {
    return rows[direction].row_range(group.starts[step], group.starts[step + 1] - group.starts[step]);
  }
};

}  // namespace nmt::device
