#include "search/load_weights.h"

#include <algorithm>
#include <atomic>

#include "base/pages.h"

namespace nmt::search {
namespace {

model::Weights upload_weights(device::Device& device, const checkpoint::Checkpoint& checkpoint, DType type) {
  model::Weights weights(device, checkpoint.layout(), type);
  const device::DeviceBuffer wide = device.buffer(DType::f32, 1, checkpoint::most_floats_a_part);
  for (const model::NamedParam& param : checkpoint.layout().tensors()) {
    int64_t offset = param.offset;
    checkpoint.read_parameter(param, [&](std::span<const float> part) {
      const Tensor staged = wide.col_range(0, std::ssize(part));
      device.upload(staged, part.data());
      device.run(device::Copy{weights.flat().col_range(offset, staged.cols), staged});
      offset += staged.cols;
    });
  }
  float last = 0;
  device.download_now(&last, wide.col_range(0, 1));  // `wide` may be freed only once the copies are done
  return weights;
}

// What one thread loads at a time: the tensors that are packed as one matrix, or any other tensor.
struct LoadingTask {
  model::Param whole;
  std::vector<const model::NamedParam*> tensors;
};

// The largest come first.
std::vector<LoadingTask> loading_tasks(const model::ParameterLayout& layout) {
  std::vector<LoadingTask> tasks;
  for (const model::NamedParam& tensor : layout.tensors()) {
    if (!tasks.empty() && tensor.packed_index >= 0 && tensor.packed_index == tasks.back().whole.packed_index) {
      tasks.back().whole.rows += tensor.rows;
      tasks.back().tensors.push_back(&tensor);
    } else {
      tasks.push_back({static_cast<const model::Param&>(tensor), {&tensor}});
    }
  }
  std::ranges::stable_sort(tasks, std::greater(), [](const LoadingTask& task) { return task.whole.size(); });
  return tasks;
}

// A matrix that is kept only in its packed form passes through `room`.
void load(const LoadingTask& task, const checkpoint::Checkpoint& checkpoint, device::Device& lane,
          HugeVector<float>& room, model::Weights& weights) {
  Tensor values = weights.values(task.whole);
  if (!values) {
    if (std::ssize(room) < values.size()) room.resize(values.size());
    values.data = room.data();
  }
  float* end = values.row<float>(0);
  for (const model::NamedParam* tensor : task.tensors)
    checkpoint.read_parameter(*tensor, [&](std::span<const float> part) { end = std::ranges::copy(part, end).out; });
  if (device::PackedMatrix* packed = weights.packed(task.whole)) lane.pack(*packed, values, /*transposed=*/true);
}

}  // namespace

model::Weights load_weights(device::Device& device, WorkerTeam& team, const checkpoint::Checkpoint& checkpoint,
                            DType type) {
  if (!model::Weights::packs(device.traits(), type)) return upload_weights(device, checkpoint, type);
  model::Weights weights(device, checkpoint.layout(), type, model::Weights::Storage::compact);
  const std::vector<LoadingTask> tasks = loading_tasks(checkpoint.layout());
  constexpr int most_readers = 8;
  std::vector<std::unique_ptr<device::Device>> lanes(std::min(team.size(), most_readers));
  for (auto& lane : lanes) lane = device.make_lane();
  std::atomic<size_t> next = 0;
  team.run(static_cast<int>(lanes.size()), [&](int reader, int /*thread*/) {
    HugeVector<float> room;
    for (size_t index = next++; index < tasks.size(); index = next++)
      load(tasks[index], checkpoint, *lanes[reader], room, weights);
  });
  return weights;
}

}  // namespace nmt::search
