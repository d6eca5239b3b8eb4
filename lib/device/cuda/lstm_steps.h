// An LSTM layer's recurrence. Both directions always share their launches.
#pragma once

#include "device/cuda/matmul.h"

namespace nmt::device::cuda {

void run(Queue& queue, Multiplier& multiplier, const LstmSteps& op);
void run(Queue& queue, Multiplier& multiplier, const LstmStepsBackward& op);

}  // namespace nmt::device::cuda
