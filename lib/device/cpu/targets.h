// Compiles a file once for each instruction set: AVX-512, AVX2, NEON and a portable one.
//
// The file defines HWY_TARGET_INCLUDE as its own path, includes this header, and then one of those that end in -inl.h.
// They are read again for each instruction set, and so have no guards.
#pragma once

#include <hwy/base.h>

// The kernels keep vectors in arrays, which scalable vectors do not allow. The other sets would only slow the build.
#if defined(__x86_64__)
#define HWY_DISABLED_TARGETS ~(HWY_AVX3 | HWY_AVX2 | HWY_EMU128 | HWY_SCALAR)
#else
#define HWY_DISABLED_TARGETS ~(HWY_NEON | HWY_EMU128 | HWY_SCALAR)
#endif

// Follows the parameters of a lambda that works on vectors.
#define NMT_INLINE HWY_ATTR __attribute__((always_inline))

// Calls the instance of the template `kernel` whose element type is that of `tensor`.
#define NMT_FOR_TYPE(tensor, kernel, ...)                      \
  ((tensor).type == DType::f32    ? kernel<float>(__VA_ARGS__) \
   : (tensor).type == DType::bf16 ? kernel<Bf16>(__VA_ARGS__)  \
                                  : kernel<F16>(__VA_ARGS__))

#include <hwy/foreach_target.h>
