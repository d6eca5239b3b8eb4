// Weights that never change, which a CPU multiplies from the bytes of an int8 checkpoint as those lie. It needs AVX2.
#pragma once

#include "device/byte_rows.h"
#include "device/device.h"

namespace nmt::device {

// For PackedMatrix::bytes. Any number of threads may use it at once.
std::shared_ptr<const ByteMatrix> make_byte_matrix(ByteRows rows);

}  // namespace nmt::device
