// The arithmetic of the LSTM's cell, by the formulas in ops.h, for one pack of units in all four gates.
#pragma once

#include "device/cuda/pack.cuh"

namespace nmt::device::cuda {

// An infinite denominator gives 0, as it should.
NMT_DEVICE float sigmoid(float x) { return __fdividef(1, 1 + __expf(-x)); }
NMT_DEVICE float hyperbolic_tangent(float x) { return 2 * sigmoid(2 * x) - 1; }

NMT_DEVICE Floats open_gate(Floats sums, int gate) {
  for (float& x : sums.values) x = gate == 2 ? hyperbolic_tangent(x) : sigmoid(x);
  return sums;
}

// Advances `c`, and returns the new h. open(gate) gives each opened gate, and is called once for each.
template <class Open>
NMT_DEVICE Floats advance_cell(Floats& c, const Open& open) {
  const Floats i = open(0), f = open(1), g = open(2);
  Floats h = open(3);
  for (int k = 0; k < pack_size; ++k) {
    c[k] = f[k] * c[k] + i[k] * g[k];
    h[k] *= hyperbolic_tangent(c[k]);
  }
  return h;
}

// Turns the opened gates into the gradients of their sums, and `d_c` into that of the old c.
NMT_DEVICE void reverse_cell(Floats (&gates)[4], Floats& d_c, const Floats& d_h, const Floats& old_c) {
#pragma unroll
  for (int k = 0; k < pack_size; ++k) {
    const float i = gates[0][k], f = gates[1][k], g = gates[2][k], o = gates[3][k];
    const float squashed = hyperbolic_tangent(f * old_c[k] + i * g);
    const float dc = d_c[k] + d_h[k] * o * (1 - squashed * squashed);
    d_c[k] = dc * f;
    gates[0][k] = dc * g * i * (1 - i);
    gates[1][k] = dc * old_c[k] * f * (1 - f);
    gates[2][k] = dc * i * (1 - g * g);
    gates[3][k] = d_h[k] * squashed * o * (1 - o);
  }
}

}  // namespace nmt::device::cuda
