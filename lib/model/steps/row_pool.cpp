#include "model/steps/row_pool.h"

#include <algorithm>
#include <utility>

namespace nmt::model {

void RowPool::reserve(const Pass& pass, DType type, int64_t rows) {
  constexpr int64_t least_rows = 64;
  if (rows <= std::ssize(is_held_)) return;
  is_held_.resize(std::max(rows + rows / 2, least_rows));
  for (DeviceBuffer& layer : layers_) {
    DeviceBuffer larger = pass.device.buffer(type, std::ssize(is_held_), cols_);
    if (layer) pass.run(Copy{larger.row_range(0, layer.rows), layer});
    layer = std::move(larger);
  }
}

// Each run takes the first gap that it fits, so the rows that were ever touched stay few.
std::vector<int32_t> RowPool::place(const Pass& pass, DType type, std::span<const int32_t> lengths) {
  struct Gap {
    int32_t first, end;
  };
  std::vector<Gap> gaps;
  const auto size = static_cast<int32_t>(is_held_.size());
  for (int32_t row = 0; row <= size; ++row) {
    if (row < size && std::exchange(is_held_[row], 0) != 0) continue;
    if (gaps.empty() || gaps.back().end != row) gaps.push_back({row, row});
    gaps.back().end = row < size ? row + 1 : INT32_MAX;
  }
  std::vector<int32_t> firsts;
  firsts.reserve(lengths.size());
  for (auto open = gaps.begin(); const int32_t length : lengths) {
    while (open->first == open->end) ++open;
    Gap& gap = *std::find_if(open, gaps.end(), [&](const Gap& one) { return one.end - one.first >= length; });
    firsts.push_back(std::exchange(gap.first, gap.first + length));
  }
  reserve(pass, type, gaps.back().first);
  return firsts;
}

}  // namespace nmt::model
