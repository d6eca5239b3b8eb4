// What the processor multiplies quickly, and so which precision is the default.
#pragma once

#include "device/device.h"

namespace nmt::device {

struct Processor {
  bool avx2 = false, avx512 = false;
  bool vnni = false;  // AVX-512's sums of 8-bit products
  bool bf16 = false;  // AVX-512's sums of bf16 products
  bool amx = false;   // matrix units, which multiply bf16 faster than VNNI does int8

  constexpr bool has_only_avx2() const { return avx2 && !avx512; }
};

// As far as the variables NMT_MAX_ISA and DNNL_MAX_CPU_ISA allow.
Processor this_processor();

// Of the types with at least 16 bits. With AVX-512, floats are at least as fast as int16.
constexpr Precision fastest_wide_type(const Processor& processor) {
  return processor.bf16 ? Precision::bf16 : processor.has_only_avx2() ? Precision::int16 : Precision::fp32;
}

}  // namespace nmt::device
