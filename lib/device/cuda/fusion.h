// Names the choices of gradient epilogues, and finds the fastest by timing them on the card.
#pragma once

#include <optional>
#include <string_view>

#include "device/cuda/matmul.h"

namespace nmt::device::cuda {

// "none", "relu", "bias" or "both". "0" and "1" also stand for the first and the last.
std::optional<Fusion> fusion_named(std::string_view name);
std::string_view fusion_name(Fusion fusion);

// The seconds that the GEMMs of one layer take, forward and backward. Infinite if cuBLASLt declines the fusion.
double time_fusion(Device& device, Queue& queue, Multiplier& multiplier, const TypicalLayer& layer, Fusion fusion);

}  // namespace nmt::device::cuda
