// Matrix multiplications on the CPU: cut into a tile for each thread, which oneDNN multiplies, or a kind of integers.
#pragma once

#include <optional>

#include "device/cpu/gemm/float_gemm.h"
#include "device/cpu/gemm/packed.h"

namespace nmt::device::cpu {

class Multiplier {
 public:
  // `multiplies` is as in DeviceTraits.
  Multiplier(Context& context, Precision multiplies);

  void run(const Gemm& op);
  // As Device::pack().
  void pack(PackedMatrix& packed, const Tensor& b, bool transposed);

 private:
  // Empty for floats.
  const std::optional<IntegerKind>& kind_for(const Gemm& op) const;
  // Calls multiply(part, tile, thread) for each tile, and adds up the layers.
  template <class Multiply>
  void run_tiles(const Gemm& op, int64_t depth_step, const Multiply& multiply);
  void run_integers(const IntegerKind& kind, const Gemm& op);
  // The packed `op.b`: in `op.packed_b`, or else in memory that the next call reuses.
  Packed kept_form(const IntegerKind& kind, const Gemm& op);
  Packed passing_form(const IntegerKind& kind, const Gemm& op);
  void pack_into(const Packed& to, const IntegerKind& kind, const Tensor& b, bool transposed);

  Context& context_;
  WorkerTeam& team_;
  Precision multiplies_;
  FloatGemm floats_;
  std::optional<IntegerKind> for_layers_, int16_;  // the second only where the processor is best at it
  std::vector<Scratch> scratch_;                   // for each thread
  Scratch passing_b_;                              // the packed form of a `b` that keeps none
  Scratch off_diagonal_;                           // for multiply_diagonals()
};

}  // namespace nmt::device::cpu
