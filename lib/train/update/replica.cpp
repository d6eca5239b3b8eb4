#include "train/update/replica.h"

#include "base/activity.h"
#include "base/hash.h"

namespace nmt::train {
namespace {

// Passes on only the need for weights: until the last micro-batch, no gradient is final.
class WeightsOnly : public model::StageListener {
 public:
  explicit WeightsOnly(model::StageListener* listener) : listener_(listener) {}
  void weights_needed(int stage) override { listener_->weights_needed(stage); }
  void gradient_done(int /*stage*/) override {}

 private:
  model::StageListener* listener_;
};

}  // namespace

// Memory follows the counts of tokens and sentences, so the most is taken by a full micro-batch of empty sentences.
int64_t activation_bytes(model::Model& model, const device::DeviceTraits& traits, DType precision, int64_t micro_tokens,
                         bool sampled) {
  std::vector<model::Example> examples(std::max<int64_t>(micro_tokens, model.config().max_length + 1));
  model::add_filler(examples, traits.row_step);
  const size_t size = sampled ? model.config().vocabulary : 0;
  const model::SoftmaxSample largest{std::vector<int32_t>(size), std::vector<float>(size), std::vector<int32_t>(size)};
  return device::Arena::measure(traits, [&](device::Device& dry, device::Arena& arena) {
    const model::Weights weights(dry, model.layout(), precision);
    const device::DeviceBuffer gradients = dry.buffer(DType::f32, 1, model.layout().gradient_size());
    model.compute_loss({dry, arena, &weights, gradients},
                       model::BatchPacker(model.config()).pack(dry, arena, examples, 0, &largest), {});
  });
}

int64_t fit_micro_tokens(model::Model& model, const device::DeviceTraits& traits, DType precision, int64_t bytes,
                         bool sampled) {
  int64_t tokens = traits.micro_tokens;
  while (tokens > 256 && activation_bytes(model, traits, precision, tokens, sampled) > bytes)
    tokens = tokens * 3 / 4 / 64 * 64;
  return tokens;
}

Replica::Replica(device::Device& device, model::Model& model, DType precision, int64_t micro_tokens, bool sampled)
    : device_(device),
      model_(model),
      micro_tokens_(micro_tokens),
      weights_(device, model.layout(), precision),
      gradients_(device.zeros(DType::f32, 1, model.layout().gradient_size())),
      probed_squares_(device.zeros(DType::f32, 1, 1)),
      arena_(device, activation_bytes(model, device.traits(), precision, micro_tokens, sampled)) {
  model.place(device);
}

void Replica::compute_gradient(const Work& work, model::StageListener* listener) {
  device_.run(device::Zero{gradients_});
  probed_tokens_ = 0;
  run_micro_batches(work, gradients_, listener);
}

void Replica::compute_loss(std::span<const corpus::PairView> pairs, const model::Objective& objective) {
  run_micro_batches({.pairs = pairs, .objective = objective}, {}, nullptr);
}

void Replica::run_micro_batches(const Work& work, const Tensor& gradients, model::StageListener* listener) {
  WeightsOnly weights_only(listener);
  weights_.changed();
  for (size_t first = 0, end = 0; first < work.pairs.size(); first = end) {
    end = first + corpus::next_micro_batch_size(work.pairs.subspan(first), micro_tokens_);
    const bool probes_first = work.probe == Probe::first_micro_batch && first == 0;
    if (probes_first && end == work.pairs.size()) end = (end + 1) / 2;
    examples_.clear();
    for (size_t i = first; i < end; ++i) {
      examples_.push_back({work.pairs[i].source, work.pairs[i].target, mix(work.update_key, work.first_index + i)});
    }
    model::add_filler(examples_, device_.traits().row_step);
    const bool last = end == work.pairs.size();
    model::StageListener* const told = last || listener == nullptr ? listener : &weights_only;
    const model::Pass pass{device_, arena_, &weights_, gradients, work.dropout, told};
    const device::Arena::Scope scope(arena_);
    model_.compute_loss(pass, packer_.pack(device_, arena_, examples_, work.dropout.word, work.sample), work.objective);
    if (probes_first || (work.probe == Probe::whole_gradient && last)) {
      device_.run(device::SumSquares{probed_squares_, trained_gradients()});
      for (const corpus::PairView& pair : work.pairs.first(end)) probed_tokens_ += std::ssize(pair.target) + 1;
    }
    note_activity();
  }
}

}  // namespace nmt::train
