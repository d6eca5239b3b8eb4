// The LSTM's cell: all that lies between one recurrent product and the next.
#define HWY_TARGET_INCLUDE "device/cpu/lstm_kernels.cpp"
#include "device/cpu/targets.h"

#include "device/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

HWY_INLINE Vec hyperbolic_tangent(Vec x) { return hn::MulSub(splat(2), sigmoid(x + x), splat(1)); }

// A row goes through several short loops, in each of which the long chains of many vectors overlap.
template <class T>
void lstm_cell_of(const LstmCell& op, const Share& share) {
  const int64_t n = op.h.cols, pitch = round_up(n, lanes);
  float* const opened = share.scratch.floats(4 * pitch);
  const float *i = opened, *f = i + pitch, *g = f + pitch, *o = g + pitch;
  for (int64_t s = share.begin; s < share.end; ++s) {
    const int64_t r = listed_row(op.rows, s);
    for (int64_t block = 0; block < 4; ++block) {
      T* gate = op.gates.row<T>(r) + block * n;
      const T* recurrent = op.recurrent.row<T>(s) + block * n;
      for_vectors(0, n, [&](auto part) NMT_INLINE {
        const Vec x = part.get(gate) + part.get(recurrent), y = block == 2 ? hyperbolic_tangent(x) : sigmoid(x);
        part.put(gate, y);
        store(opened + block * pitch + part.at, y);
      });
    }
    T *h = op.h.row<T>(s), *out = op.out.row<T>(r);
    float* c = op.c.row<float>(s);
    if (op.old_h) {
      std::copy_n(h, n, op.old_h.row<T>(r));
      std::copy_n(c, n, op.old_c.row<float>(r));
    }
    for_vectors(0, n, [&](auto part) NMT_INLINE {
      const Whole padded{part.at};
      const Vec new_c = hn::MulAdd(padded.get(f), part.get(c), padded.get(i) * padded.get(g));
      const Vec new_h = padded.get(o) * hyperbolic_tangent(new_c);
      part.put(c, new_c);
      part.put(h, new_h);
      part.put(out, op.accumulate ? new_h + part.get(out) : new_h);
    });
  }
}

template <class T>
void lstm_cell_backward_of(const LstmCellBackward& op, const Share& share) {
  const int64_t n = op.d_h.cols;
  const Vec one = splat(1);
  for (int64_t s = share.begin; s < share.end; ++s) {
    const int64_t r = listed_row(op.rows, s);
    T* gates = op.gates.row<T>(r);
    float* d_c = op.d_c.row<float>(s);
    const T *d_h = op.d_h.row<T>(s), *d_out = op.d_out.row<T>(r);
    const float* old_c = op.old_c.row<float>(r);
    for_vectors(0, n, [&](auto part) NMT_INLINE {
      const Vec i = part.get(gates), f = part.get(gates + n), g = part.get(gates + 2 * n), o = part.get(gates + 3 * n);
      const Vec before = part.get(old_c), squashed = hyperbolic_tangent(hn::MulAdd(f, before, i * g));
      const Vec dh_o = (part.get(d_h) + part.get(d_out)) * o;
      const Vec dc = hn::MulAdd(dh_o, hn::NegMulAdd(squashed, squashed, one), part.get(d_c));
      part.put(d_c, dc * f);
      part.put(gates, dc * g * i * (one - i));
      part.put(gates + n, dc * before * f * (one - f));
      part.put(gates + 2 * n, dc * i * hn::NegMulAdd(g, g, one));
      part.put(gates + 3 * n, dh_o * squashed * (one - o));
    });
    std::copy_n(gates, 4 * n, op.d_recurrent.row<T>(s));
  }
}

void run(Context& context, const LstmCell& op) {
  context.for_shares(op.h.rows, op.gates.cols,
                     [&](const Share& share) { NMT_FOR_TYPE(op.h, lstm_cell_of, op, share); });
}

void run(Context& context, const LstmCellBackward& op) {
  context.for_shares(op.d_h.rows, op.gates.cols,
                     [&](const Share& share) { NMT_FOR_TYPE(op.d_h, lstm_cell_backward_of, op, share); });
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
