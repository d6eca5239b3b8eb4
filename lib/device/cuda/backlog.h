// Two kinds of work that a queue puts off until something touches their memory, because later they cost less.
//
// Zeros: most of a cleared gradient is next added to by one GEMM, which can as well overwrite it.
// Sums: kernels that add up columns leave a row for each block, and one launch adds those of many kernels.
#pragma once

#include <vector>

#include "device/cuda/runtime.h"
#include "device/tensor.h"

namespace nmt::device::cuda {

class Queue;

// total = (overwrite ? 0 : total) + the sum of the rows of `parts`.
struct PartialSum {
  float* total;
  const float* parts;
  int32_t rows, cols, stride;
  bool overwrite;
};

// As many as fit in a kernel's 4 KB of arguments.
struct PartialSums {
  static constexpr int most = 120;
  PartialSum list[most];
  int count = 0;
};

class Backlog {
 public:
  static constexpr int64_t room_floats = 16 << 20;

  explicit Backlog(Queue& queue) : queue_(queue) {}

  void zero(const Tensor& dense);
  // If true, the tensor stands for zeros but holds anything, and the caller must write all of it.
  bool take_over_zeros(const Tensor& tensor);

  // An fp32 matrix of at most `room_floats`, for the next launch to fill. Its rows are padded to 256 bytes.
  Tensor take_room(int64_t rows, int64_t cols);
  // total += the sum of the rows of `parts`, which lie in the latest room. An absent total is ignored.
  void add_rows(const Tensor& total, const Tensor& parts);

  // Launches what this tensor is waiting for.
  void settle(const Tensor& tensor);
  void settle_all();

 private:
  struct Range {
    std::byte *begin, *end;
    bool overlaps(const Range& other) const { return begin < other.end && other.begin < end; }
  };

  static Range range_of(const Tensor& tensor);
  void launch_zeros(const Range& range);
  void launch_sums();

  Queue& queue_;
  std::vector<Range> zeros_;  // disjoint from each other, and from the totals of `sums_`
  PartialSums sums_{};
  DeviceBytes room_;
  int64_t used_floats_ = 0;
};

}  // namespace nmt::device::cuda
