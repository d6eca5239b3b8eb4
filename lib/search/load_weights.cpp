#include "search/load_weights.h"

#include <algorithm>
#include <atomic>

#include "base/pages.h"
#include "device/byte_matrix.h"
#include "device/processor.h"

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

class Loader {
 public:
  Loader(const checkpoint::Checkpoint& checkpoint, std::unique_ptr<device::Device> lane, model::Weights& weights)
      : checkpoint_(checkpoint), lane_(std::move(lane)), weights_(weights) {}

  // In int8 with AVX2, matrices are multiplied from their bytes. VNNI is faster still with a packed form, and then only
  // embeddings keep theirs: for looking up, and for the likely tokens of the output layer.
  void load(const LoadingTask& task) {
    const model::NamedParam& first = *task.tensors.front();
    device::PackedMatrix* const packed = weights_.packed(task.whole);
    const bool may_keep_bytes = lane_->traits().multiplies == device::Precision::int8 && processor_.avx2;
    const bool is_multiplied =
        packed != nullptr && first.name != "model.source.weight" &&
        (&first != &checkpoint_.layout().input_embedding() || checkpoint_.header().config.conventions.tied_output);
    const bool packs = is_multiplied && (!may_keep_bytes || processor_.vnni);
    const bool keeps_bytes = packed != nullptr && may_keep_bytes && (!packs || first.role == model::Role::embedding);
    if (packs || !keeps_bytes) {
      const Tensor values = read_floats(task, keeps_bytes ? Tensor{} : weights_.values(task.whole));
      if (packs) lane_->pack(*packed, values, /*transposed=*/true);
    }
    if (!keeps_bytes) return;
    device::ByteRows rows;
    for (const model::NamedParam* tensor : task.tensors) rows.stack(checkpoint_.read_byte_rows(*tensor));
    packed->bytes = device::make_byte_matrix(std::move(rows));
  }

 private:
  // Into `values`, or if that is absent into memory that the next call reuses.
  Tensor read_floats(const LoadingTask& task, Tensor values) {
    if (!values) {
      if (std::ssize(room_) < task.whole.size()) room_.resize(task.whole.size());
      values = Tensor::dense(room_.data(), DType::f32, task.whole.rows, task.whole.cols);
    }
    float* end = values.row<float>(0);
    for (const model::NamedParam* tensor : task.tensors)
      checkpoint_.read_parameter(*tensor, [&](std::span<const float> part) { end = std::ranges::copy(part, end).out; });
    return values;
  }

  const checkpoint::Checkpoint& checkpoint_;
  std::unique_ptr<device::Device> lane_;
  model::Weights& weights_;
  device::Processor processor_ = device::this_processor();
  HugeVector<float> room_;
};

}  // namespace

model::Weights load_weights(device::Device& device, WorkerTeam& team, const checkpoint::Checkpoint& checkpoint,
                            DType type) {
  if (!model::Weights::packs(device.traits(), type)) return upload_weights(device, checkpoint, type);
  model::Weights weights(device, checkpoint.layout(), type, model::Weights::Storage::compact);
  const std::vector<LoadingTask> tasks = loading_tasks(checkpoint.layout());
  constexpr int most_readers = 8;
  std::vector<Loader> loaders;
  while (std::ssize(loaders) < std::min(team.size(), most_readers))
    loaders.emplace_back(checkpoint, device.make_lane(), weights);
  std::atomic<size_t> next = 0;
  team.run(static_cast<int>(loaders.size()), [&](int reader, int /*thread*/) {
    for (size_t index = next++; index < tasks.size(); index = next++) loaders[reader].load(tasks[index]);
  });
  return weights;
}

}  // namespace nmt::search
