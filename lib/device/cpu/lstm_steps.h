// An LSTM layer's recurrence, as a GEMM and a cell for each step. Each thread takes a group of sentences to their ends.
#pragma once

#include "device/device.h"

namespace nmt::device::cpu {

void run_steps(Device& device, const LstmSteps& op);
void run_steps(Device& device, const LstmStepsBackward& op);

}  // namespace nmt::device::cpu
