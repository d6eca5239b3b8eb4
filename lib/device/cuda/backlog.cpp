#include "device/cuda/backlog.h"

#include <algorithm>
#include <utility>

#include "device/cuda/kernels.h"

namespace nmt::device::cuda {

Backlog::Range Backlog::range_of(const Tensor& tensor) {
  auto* begin = static_cast<std::byte*>(tensor.data);
  return {begin, begin + ((tensor.rows - 1) * tensor.stride + tensor.cols) * size_of(tensor.type)};
}

void Backlog::zero(const Tensor& dense) {
  settle(dense);
  zeros_.push_back(range_of(dense));
}

bool Backlog::take_over_zeros(const Tensor& tensor) {
  if (tensor.rows > 1 && tensor.stride != tensor.cols) return false;
  const Range taken = range_of(tensor);
  const auto found = std::find_if(zeros_.begin(), zeros_.end(), [&](const Range& owed) {
    return owed.begin <= taken.begin && taken.end <= owed.end;
  });
  if (found == zeros_.end()) return false;
  const Range whole = *found;
  zeros_.erase(found);
  if (whole.begin < taken.begin) zeros_.push_back({whole.begin, taken.begin});
  if (taken.end < whole.end) zeros_.push_back({taken.end, whole.end});
  return true;
}

Tensor Backlog::take_room(int64_t rows, int64_t cols) {
  if (!room_) room_ = allocate_bytes(room_floats * 4);
  const int64_t stride = round_up(cols, 64);
  if (used_floats_ + rows * stride > room_floats) launch_sums();
  if (sums_.count == 0) used_floats_ = 0;
  float* first = static_cast<float*>(room_.get()) + std::exchange(used_floats_, used_floats_ + rows * stride);
  return {first, DType::f32, rows, cols, stride};
}

void Backlog::add_rows(const Tensor& total, const Tensor& parts) {
  if (!total) return;
  const bool overwrite = take_over_zeros(total);
  settle(total);
  if (sums_.count == PartialSums::most) launch_sums();
  sums_.list[sums_.count++] = {total.row<float>(0),
                               parts.row<float>(0),
                               static_cast<int32_t>(parts.rows),
                               static_cast<int32_t>(total.cols),
                               static_cast<int32_t>(parts.stride),
                               overwrite};
}

void Backlog::settle(const Tensor& tensor) {
  if (!tensor) return;
  const Range touched = range_of(tensor);
  std::erase_if(zeros_, [&](const Range& owed) {
    if (owed.overlaps(touched)) launch_zeros(owed);
    return owed.overlaps(touched);
  });
  const bool awaits_sum = std::any_of(sums_.list, sums_.list + sums_.count, [&](const PartialSum& sum) {
    return range_of(Tensor::dense(sum.total, DType::f32, 1, sum.cols)).overlaps(touched);
  });
  if (awaits_sum) launch_sums();
}

void Backlog::settle_all() {
  for (const Range& owed : zeros_) launch_zeros(owed);
  zeros_.clear();
  launch_sums();
}

// The backlog's own launches list no tensors, so they never lead back here.
void Backlog::launch_zeros(const Range& range) { run_zero(queue_, range.begin, range.end - range.begin); }

void Backlog::launch_sums() {
  if (sums_.count > 0) run(queue_, sums_);
  sums_.count = 0;
}

}  // namespace nmt::device::cuda
