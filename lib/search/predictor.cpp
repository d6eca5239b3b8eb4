#include "search/predictor.h"

#include <algorithm>
#include <utility>

#include "model/steps/step_rows.h"

namespace nmt::search {

Predictor::Predictor(const Ensemble& ensemble, device::Device& device) : ensemble_(ensemble), device_(&device) {
  for (const Ensemble::Network& network : ensemble.networks) models_.emplace_back(network.make())->place(device);
}

int32_t Predictor::longest_output() const {
  int32_t least = INT32_MAX;
  for (const auto& model : models_) least = std::min(least, model->longest_output());
  return least;
}

model::Pass Predictor::pass_of(size_t member) {
  return {.device = *device_, .arena = arena_, .weights = ensemble_.networks[member].weights};
}

model::PackedBatch Predictor::pack(size_t member, std::span<const Job* const> jobs, bool rivals) {
  std::vector<model::Example> examples;
  for (const Job* const job : jobs)
    examples.push_back(rivals ? model::Example{.source = job->rival, .target_tag = job->example.target_tag}
                              : job->example);
  return model::BatchPacker(models_[member]->config()).pack(*device_, arena_, examples);
}

void Predictor::restart(const Job& like) {
  voices_.clear();
  rows_ = 0;
  const float share = 1 / static_cast<float>(members()), contrast = like.options.contrast;
  for (size_t member = 0; member < models_.size(); ++member) {
    voices_.push_back({member, false, share, models_[member]->start_decoding()});
    if (contrast > 0) voices_.push_back({member, true, -contrast * share, models_[member]->start_decoding()});
  }
}

int32_t Predictor::add(std::span<const Job* const> jobs) {
  for (const Voice& voice : voices_) {
    const device::Arena::Scope scope(arena_);
    voice.decoding->add(pass_of(voice.member), pack(voice.member, jobs, voice.reads_rivals).source);
  }
  return std::exchange(rows_, rows_ + static_cast<int32_t>(jobs.size()));
}

// The filler repeats the last row. No later step names it as a parent, so it is then forgotten.
model::Frontier Predictor::filled_up(model::Frontier frontier) const {
  const int64_t rows = model::rows_of_step(device_->traits(), std::ssize(frontier.tokens));
  for (std::vector<int32_t>* list : {&frontier.parents, &frontier.tokens}) list->resize(rows, int32_t{list->back()});
  return frontier;
}

// The first voice's logits turn into the sum, and each other voice adds its share.
Prediction Predictor::predict(const model::Frontier& frontier, bool needs_probabilities) {
  const model::Frontier filled = filled_up(frontier);
  rows_ = static_cast<int32_t>(filled.tokens.size());
  const auto logits_of = [&](const Voice& voice) {
    return voice.decoding->step(pass_of(voice.member), filled).row_range(0, std::ssize(frontier.tokens));
  };
  const Tensor values = logits_of(voices_.front());
  if (voices_.size() == 1 && !needs_probabilities) return {values, false};
  device_->run(device::Softmax{values, values, voices_.front().weight});
  for (const Voice& voice : std::span(voices_).subspan(1)) {
    const device::Arena::Scope scope(arena_);
    device_->run(device::Softmax{values, logits_of(voice), voice.weight, /*accumulate=*/true});
  }
  return {values, true};
}

Tensor Predictor::score(std::span<const Job* const> jobs) {
  int64_t tokens = 0;
  for (const Job* const job : jobs) tokens += std::ssize(job->example.target) + 1;
  const Tensor nll = arena_.take(DType::f32, members(), tokens), totals = arena_.take(DType::f32, 1, 2);
  device_->run(device::Zero{totals});
  for (size_t member = 0; member < models_.size(); ++member) {
    const Tensor own = nll.view(static_cast<int64_t>(member) * tokens, tokens, 1);
    const device::Arena::Scope scope(arena_);
    models_[member]->compute_loss(pass_of(member), pack(member, jobs, /*rivals=*/false),
                                  {.totals = totals, .token_nll = own});
  }
  return nll;
}

}  // namespace nmt::search
