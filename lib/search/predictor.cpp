#include "search/predictor.h"

#include <algorithm>

namespace nmt::search {

Predictor::Predictor(device::Device& device, std::vector<Member> members, double memory_share)
    : device_(device), members_(std::move(members)), memory_share_(memory_share) {}

int32_t Predictor::longest_output() const {
  int32_t least = INT32_MAX;
  for (const Member& member : members_) least = std::min(least, member.model->longest_output());
  return least;
}

model::Pass Predictor::pass_of(const Place& place, size_t member) const {
  return {.device = place.device, .arena = place.arena, .weights = members_[member].weights};
}

bool Predictor::make_room(size_t sentences, const std::function<void(const Place&)>& work) {
  decodings_.clear();
  batch_scope_.reset();
  const int64_t needed = device::Arena::measure(device_.traits(), [&](device::Device& dry, device::Arena& arena) {
    work({dry, arena});
  });
  if (!arena_ || arena_->capacity() < needed) {
    const int64_t available = device_.free_bytes() + (arena_ ? arena_->capacity() : 0);
    if (sentences > 1 && static_cast<double>(needed) > memory_share_ * static_cast<double>(available)) return false;
    arena_.reset();
    arena_ = std::make_unique<device::Arena>(device_, needed + needed / 4);
  }
  batch_scope_.emplace(*arena_);
  return true;
}

// The dry run takes the widest step, and then room for the longest histories and for the search's own tensors.
bool Predictor::start(std::span<const model::Example> batch, const Demand& demand, float contrast) {
  contrast_ = contrast, sentences_ = static_cast<int32_t>(batch.size() / 2);
  constexpr int64_t slack_words = 1024;  // as the arena rounds each tensor up
  model::Frontier widest;
  for (int32_t sentence = 0; sentence < std::ssize(batch); ++sentence)
    widest.sentences.insert(widest.sentences.end(), demand.rows_each, sentence);
  widest.tokens.resize(widest.sentences.size());
  const bool fits = make_room(batch.size(), [&](const Place& dry) {
    dry.arena.take(DType::i32, 1, std::ssize(widest.tokens) * demand.row_words + slack_words);
    dry.arena.take(DType::i32, members(), demand.total_rows);
    step(dry, encode(dry, batch, demand.total_rows), widest, /*needs_probabilities=*/false);
  });
  if (fits) decodings_ = encode({device_, *arena_}, batch, demand.total_rows);
  return fits;
}

Predictor::Decodings Predictor::encode(const Place& place, std::span<const model::Example> batch, int64_t total_rows) {
  const model::Tokens source = model::BatchPacker(config()).pack(place.device, place.arena, batch).source;
  Decodings decodings;
  for (size_t member = 0; member < members_.size(); ++member)
    decodings.push_back(members_[member].model->start_decoding(pass_of(place, member), source, total_rows));
  return decodings;
}

Prediction Predictor::predict(const model::Frontier& frontier, bool needs_probabilities) {
  if (contrast_ == 0) return step({device_, *arena_}, decodings_, frontier, needs_probabilities);
  model::Frontier both = frontier;
  for (const int32_t sentence : frontier.sentences) both.sentences.push_back(sentence + sentences_);
  for (const int32_t parent : frontier.parents) both.parents.push_back(parent + last_rows_);
  both.tokens.insert(both.tokens.end(), frontier.tokens.begin(), frontier.tokens.end());
  last_rows_ = static_cast<int32_t>(frontier.tokens.size());
  return step({device_, *arena_}, decodings_, both, needs_probabilities);
}

// The first member's logits turn into the mean, and each other member adds its share.
Prediction Predictor::step(const Place& place, const Decodings& decodings, const model::Frontier& frontier,
                           bool needs_probabilities) const {
  const Tensor first = decodings.front()->step(pass_of(place, 0), frontier);
  if (members() == 1 && !needs_probabilities && contrast_ == 0) return {first, false};
  const int64_t rows = contrast_ == 0 ? first.rows : first.rows / 2;
  const Tensor values = first.row_range(0, rows);
  const float share = 1 / static_cast<float>(members());
  for (size_t member = 0; member < members_.size(); ++member) {
    const device::Arena::Scope scope(place.arena);
    const Tensor logits = member == 0 ? first : decodings[member]->step(pass_of(place, member), frontier);
    place.device.run(device::Softmax{values, logits.row_range(0, rows), share, /*accumulate=*/member > 0});
    if (contrast_ > 0)
      place.device.run(device::Softmax{values, logits.row_range(rows, rows), -contrast_ * share, /*accumulate=*/true});
  }
  return {values, true};
}

Tensor Predictor::score(std::span<const model::Example> batch) {
  if (!make_room(batch.size(), [&](const Place& dry) { force(dry, batch); })) return {};
  return force({device_, *arena_}, batch);
}

Tensor Predictor::force(const Place& place, std::span<const model::Example> batch) {
  int64_t tokens = 0;
  for (const model::Example& example : batch) tokens += std::ssize(example.target) + 1;
  const Tensor nll = place.arena.take(DType::f32, members(), tokens), totals = place.arena.take(DType::f32, 1, 2);
  place.device.run(device::Zero{totals});
  for (size_t member = 0; member < members_.size(); ++member) {
    const Tensor own = nll.view(static_cast<int64_t>(member) * tokens, tokens, 1);
    const device::Arena::Scope scope(place.arena);
    model::Model& model = *members_[member].model;
    const model::PackedBatch packed = model::BatchPacker(model.config()).pack(place.device, place.arena, batch);
    model.compute_loss(pass_of(place, member), packed, {.totals = totals, .token_nll = own});
  }
  return nll;
}

}  // namespace nmt::search
