#include "device/cpu/gemm/packed.h"

namespace nmt::device::cpu {

std::shared_ptr<void> PackedWeights::get(const Gemm& op, int64_t words, const Fill& fill) {
  std::unique_lock all(mutex_);
  Entry& entry = entries_[{op.b.data, op.b.rows, op.b.cols, op.b.stride, op.transpose_b}];
  all.unlock();
  const std::lock_guard own(entry.mutex);
  if (entry.stamp == op.b_stamp) return entry.memory;
  // Another lane may still be multiplying by the form that has the old stamp.
  if (entry.memory.use_count() != 1) entry.memory = allocate_pages(words * size_of(DType::f32));
  entry.stamp = 0;
  fill(static_cast<float*>(entry.memory.get()));
  entry.stamp = op.b_stamp;
  return entry.memory;
}

}  // namespace nmt::device::cpu
