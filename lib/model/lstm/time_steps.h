// Makes the timetable of one side of a batch, for the recurrent layers.
#pragma once

#include "model/packed_batch.h"
#include "model/pass.h"

namespace nmt::model {

class TimeSteps : public Timetable {
 public:
  // Its lists are taken from the pass's arena.
  TimeSteps(const Pass& pass, const Tokens& tokens);

  // The slot of each sentence.
  const Tensor& slots() const { return slots_; }
  // The rows to take for a tensor of slots. It is rounded, so that like batches have their tensors in the same places.
  int64_t slot_room() const { return slot_room_; }

 private:
  Tensor slots_;
  int64_t slot_room_;
};

}  // namespace nmt::model
