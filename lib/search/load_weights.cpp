#include "search/load_weights.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "base/pages.h"

namespace nmt::search {
namespace {

device::DeviceBuffer upload_weights(device::Device& device, const checkpoint::Checkpoint& checkpoint, DType type) {
  const model::ParameterLayout& layout = checkpoint.layout();
  device::DeviceBuffer weights = device.zeros(type, 1, layout.size());
  const device::DeviceBuffer wide = device.buffer(DType::f32, 1, checkpoint::most_floats_a_part);
  for (const model::NamedParam& param : layout.tensors()) {
    int64_t offset = param.offset;
    checkpoint.read_parameter(param, [&](std::span<const float> part) {
      device.upload(wide.col_range(0, std::ssize(part)), part.data());
      device.run(device::Copy{weights.col_range(offset, std::ssize(part)), wide.col_range(0, std::ssize(part))});
      offset += std::ssize(part);
    });
  }
  float last = 0;
  device.download_now(&last, wide.col_range(0, 1));  // `wide` may be freed only once the copies are done
  return weights;
}

// What one thread loads at a time: a linear layer's weights, or any other tensor.
struct LoadingTask {
  model::Param whole;
  std::span<const model::NamedParam> tensors;
  bool is_packed;
};

// The largest come first.
std::vector<LoadingTask> loading_tasks(const model::ParameterLayout& layout) {
  std::vector<LoadingTask> tasks;
  std::span<const model::Param> linear = layout.linear_weights();
  for (std::span<const model::NamedParam> rest = layout.tensors(); !rest.empty();) {
    const bool is_packed = !linear.empty() && linear.front().offset == rest.front().offset;
    const model::Param whole = is_packed ? linear.front() : static_cast<const model::Param&>(rest.front());
    tasks.push_back({whole, rest.first(whole.size() / rest.front().size()), is_packed});
    rest = rest.subspan(tasks.back().tensors.size());
    linear = linear.subspan(is_packed ? 1 : 0);
  }
  std::ranges::stable_sort(tasks, std::greater(), [](const LoadingTask& task) { return task.whole.size(); });
  return tasks;
}

// The place of packed weights is never touched, but in a huge page the vectors beside it would make it take memory.
void avoid_huge_pages(const Tensor& place) {
  const auto before = static_cast<int64_t>(reinterpret_cast<uintptr_t>(place.data) % getpagesize());
  madvise(static_cast<char*>(place.data) - before, before + place.bytes(), MADV_NOHUGEPAGE);  // Only advice.
}

}  // namespace

device::DeviceBuffer load_weights(device::Device& device, WorkerTeam& team, const checkpoint::Checkpoint& checkpoint,
                                  DType type, uint64_t stamp) {
  if (type != DType::f32 || device.traits().multiplies == device::Precision::fp32)
    return upload_weights(device, checkpoint, type);
  device::DeviceBuffer weights = device.buffer(DType::f32, 1, checkpoint.layout().size());
  const std::vector<LoadingTask> tasks = loading_tasks(checkpoint.layout());
  for (const model::Param& linear : checkpoint.layout().linear_weights())
    avoid_huge_pages(weights.view(linear.offset, linear.rows, linear.cols));
  constexpr int most_readers = 8;
  std::vector<std::unique_ptr<device::Device>> lanes(std::min(team.size(), most_readers));
  for (auto& lane : lanes) lane = device.make_lane();
  std::atomic<size_t> next = 0;
  team.run(static_cast<int>(lanes.size()), [&](int reader, int /*thread*/) {
    HugeVector<float> room;
    for (size_t index = next++; index < tasks.size(); index = next++) {
      const auto& [whole, tensors, is_packed] = tasks[index];
      const Tensor place = weights.view(whole.offset, whole.rows, whole.cols);
      if (is_packed && std::ssize(room) < whole.size()) room.resize(whole.size());
      float* end = is_packed ? room.data() : place.row<float>(0);
      for (const model::NamedParam& tensor : tensors)
        checkpoint.read_parameter(tensor, [&](std::span<const float> part) { end = std::ranges::copy(part, end).out; });
      if (is_packed)
        lanes[reader]->pack_weights(place, stamp, Tensor::dense(room.data(), DType::f32, place.rows, place.cols));
    }
  });
  return weights;
}

}  // namespace nmt::search
