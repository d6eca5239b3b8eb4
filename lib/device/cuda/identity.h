// Says what decides a GPU's results, beside the ops that it is given.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

namespace nmt::device::cuda {

// One line, which changes with the card, the driver, cuBLASLt and each build of the plug-in.
std::string identity_of(const cudaDeviceProp& card);

}  // namespace nmt::device::cuda
