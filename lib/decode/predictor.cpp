#include "decode/predictor.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "base/activity.h"
#include "base/error.h"
#include "tokenizer/vocabulary.h"

namespace nmt::decode {
namespace {

static_assert(model::end_of_sentence == tokenizer::Vocabulary::eos);

// A device's TopK slows with each further choice.
constexpr int64_t most_device_choices = 257;
constexpr int64_t state_words = sizeof(device::StepState) / 4;

void check_number(double value) {
  if (std::isnan(value)) fail("the model's output is not a number; try --precision fp32, or an earlier checkpoint");
}

}  // namespace

Predictor::Predictor(device::Device& device, std::vector<Member> members, int32_t first_id)
    : device_(device), members_(std::move(members)), first_id_(first_id), packer_(members_.front().model->config()) {}

int32_t Predictor::longest_output() const {
  int32_t least = INT32_MAX;
  for (const Member& member : members_) least = std::min(least, member.model->longest_output());
  return least;
}

// A dry run of the widest step, plus room for the longest histories and for what is made of the logits.
int64_t Predictor::memory_for(std::span<const model::Example> batch, const Demand& demand) {
  model::Frontier widest;
  for (int32_t sentence = 0; sentence < std::ssize(batch); ++sentence)
    widest.sentences.insert(widest.sentences.end(), demand.rows_each, sentence);
  widest.tokens.resize(widest.sentences.size());
  return device::Arena::measure(device_.traits(), [&](device::Device& dry, device::Arena& arena) {
    const model::Tokens source = packer_.pack(dry, arena, batch).source;
    std::vector<std::unique_ptr<model::Decoding>> decodings;
    for (const Member& member : members_)
      decodings.push_back(member.model->start_decoding({dry, arena, member.weights}, source, demand.total_rows));
    for (size_t member = 0; member < members_.size(); ++member) {
      const device::Arena::Scope scope(arena);
      const Tensor logits = decodings[member]->step({dry, arena, members_[member].weights}, widest);
      arena.take(DType::i32, 1, demand.total_rows);
      if (logits.stride != logits.cols) arena.take(DType::f32, logits.rows, logits.cols);
      for (int result = 0; result < 2; ++result) arena.take(DType::f32, logits.rows, 1 + demand.choices);
      arena.take(DType::i32, 1, state_words);
    }
  });
}

bool Predictor::start(std::span<const model::Example> batch, const Demand& demand, double memory_share) {
  decodings_.clear();
  batch_scope_.reset();
  const int64_t needed = memory_for(batch, demand);
  if (!arena_ || arena_->capacity() < needed) {
    arena_.reset();
    if (batch.size() > 1 && static_cast<double>(needed) > memory_share * static_cast<double>(device_.free_bytes()))
      return false;
    arena_.emplace(device_, needed + needed / 4);
  }
  batch_scope_.emplace(*arena_);
  stamp_ = device::new_stamp();
  const model::Tokens source = packer_.pack(device_, *arena_, batch).source;
  for (size_t member = 0; member < members_.size(); ++member)
    decodings_.push_back(members_[member].model->start_decoding(pass_of(member), source, demand.total_rows));
  return true;
}

const Ranking& Predictor::rank(const model::Frontier& frontier, int64_t choices) {
  const int64_t rows = std::ssize(frontier.tokens);
  ranking_.choices = choices;
  ranking_.log_probs.resize(rows * choices);
  ranking_.ids.resize(rows * choices);
  if (members_.size() > 1 || choices > most_device_choices) {
    rank_on_host(probabilities(frontier));
    return ranking_;
  }
  const device::Arena::Scope scope(*arena_);
  const Tensor logits = decodings_.front()->step(pass_of(0), frontier);
  const device::TopK op{.log_probs = arena_->take(DType::f32, rows, choices),
                        .ids = arena_->take(DType::i32, rows, choices),
                        .logits = logits,
                        .pinned_id = model::end_of_sentence,
                        .first_id = first_id_};
  device_.run(op);
  device_.download(ranking_.log_probs.data(), op.log_probs);
  device_.download_now(ranking_.ids.data(), op.ids);
  for (const float log_prob : ranking_.log_probs) check_number(log_prob);
  note_activity();
  return ranking_;
}

void Predictor::rank_on_host(std::span<const float> probabilities) {
  std::vector<int32_t> others(vocabulary() - first_id_);
  std::iota(others.begin(), others.end(), first_id_);
  const int64_t choices = ranking_.choices;
  for (int64_t row = 0; row * choices < std::ssize(ranking_.ids); ++row) {
    const float* const of_id = &probabilities[row * vocabulary()];
    int32_t* const ids = &ranking_.ids[row * choices];
    ids[0] = model::end_of_sentence;
    std::partial_sort_copy(others.begin(), others.end(), ids + 1, ids + choices, [of_id](int32_t a, int32_t b) {
      return of_id[a] > of_id[b] || (of_id[a] == of_id[b] && a < b);
    });
    for (int64_t i = 0; i < choices; ++i)
      ranking_.log_probs[row * choices + i] = std::log(std::max(of_id[ids[i]], FLT_MIN));
  }
}

// The gradient of the training loss is the softmax, but at the target: here the padding id, which nobody asks for.
void Predictor::download_share(size_t member, const model::Frontier& frontier, std::vector<float>& shares) {
  const device::Arena::Scope scope(*arena_);
  Tensor values = decodings_[member]->step(pass_of(member), frontier);
  const device::CrossEntropy op{.logits = values,
                                .targets = arena_->take(DType::i32, values.rows, 1),
                                .totals = arena_->take(DType::f32, 1, 2),
                                .state = arena_->take(DType::i32, 1, state_words),
                                .weight = 1 / static_cast<float>(members_.size())};
  const device::StepState unscaled{.loss_scale = 1};
  device_.upload(op.targets, std::vector<int32_t>(values.rows, tokenizer::Vocabulary::pad).data());
  device_.upload(op.state, &unscaled);
  device_.run(device::Zero{op.totals});
  device_.run(op);
  if (values.stride != values.cols) {
    values = arena_->take(DType::f32, values.rows, values.cols);
    device_.run(device::Copy{values, op.logits});
  }
  shares.resize(values.size());
  device_.download_now(shares.data(), values);
}

std::span<float> Predictor::probabilities(const model::Frontier& frontier) {
  download_share(0, frontier, results_);
  for (size_t member = 1; member < members_.size(); ++member) {
    download_share(member, frontier, downloaded_);
    for (size_t i = 0; i < results_.size(); ++i) results_[i] += downloaded_[i];
  }
  for (size_t first = 0; first < results_.size(); first += vocabulary())
    check_number(results_[first + model::end_of_sentence]);
  note_activity();
  return results_;
}

// The training loss of each row alone, so that no logit leaves the device.
std::span<const float> Predictor::log_probs_of(const model::Frontier& frontier, std::span<const int32_t> ids) {
  const int64_t rows = std::ssize(ids);
  downloaded_.resize(2 * rows);
  results_.resize(rows);
  for (size_t member = 0; member < members_.size(); ++member) {
    const device::Arena::Scope scope(*arena_);
    const Tensor logits = decodings_[member]->step(pass_of(member), frontier);
    const Tensor targets = arena_->take(DType::i32, rows, 1), totals = arena_->take(DType::f32, rows, 2);
    device_.upload(targets, ids.data());
    device_.run(device::Zero{totals});
    for (int64_t row = 0; row < rows; ++row)
      device_.run(device::CrossEntropy{logits.row_range(row, 1), targets.row_range(row, 1), totals.row_range(row, 1)});
    device_.download_now(downloaded_.data(), totals);
    for (int64_t row = 0; row < rows; ++row) {
      const float own = -downloaded_[2 * row + 1] - std::log(static_cast<float>(members_.size())), sum = results_[row];
      check_number(own);
      results_[row] = member == 0 ? own : std::max(sum, own) + std::log1p(std::exp(-std::abs(sum - own)));
    }
  }
  note_activity();
  return results_;
}

}  // namespace nmt::decode
