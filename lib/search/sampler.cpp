#include "search/sampler.h"

#include "base/random.h"
#include "search/loops.h"

namespace nmt::search {
namespace {

constexpr int64_t turn_words = sizeof(device::DrawTurn) / 4;

}  // namespace

int32_t Sampler::ranked() const { return std::min(options_.top_k, predictor_.vocabulary() - alphabet_.first); }

bool Sampler::start() {
  const int64_t ranking_words = 1 + 2 * int64_t{ranked()} + device::top_k_room_words(predictor_.vocabulary());
  if (!start_decoding(turn_words + 2 + ranking_words)) return false;
  for (const Job& job : jobs_) {
    frontier_.sentences.push_back(static_cast<int32_t>(sentences_.size()));
    frontier_.tokens.push_back(model::end_of_sentence);
    sentences_.push_back({{}, should_stop_loops(job)});
  }
  queue_step();
  return true;
}

Tensor Sampler::send_turns() {
  std::vector<device::DrawTurn> turns;
  turns.reserve(frontier_.sentences.size());
  for (const int32_t sentence : frontier_.sentences) {
    turns.push_back({.may_end = sentences_[sentence].shows ? 1 : 0, .must_end = must_end(sentence) ? 1 : 0});
    Random random(mix(jobs_[sentence].example.key, length_));
    for (double& uniform : turns.back().uniforms) uniform = random.uniform();
  }
  const Tensor sent = predictor_.arena().take(DType::i32, std::ssize(turns), turn_words);
  device_.upload(sent, turns.data());
  return sent;
}

// The results are the log-probability of each row's token, and then the tokens.
void Sampler::queue_step() {
  device::Arena& arena = predictor_.arena();
  const device::Arena::Scope scope(arena);
  const int64_t rows = std::ssize(frontier_.tokens), k = ranked();
  const Tensor turns = send_turns(), results = arena.take(DType::f32, 2, rows);
  const auto [values, probabilities] = predictor_.predict(frontier_, /*needs_probabilities=*/k == 0);
  device::Draw draw{.ids = Tensor::dense(results.row_range(1, 1).data, DType::i32, rows, 1),
                    .log_probs = results.view(0, rows, 1),
                    .values = values,
                    .turns = turns,
                    .temperature = options_.temperature,
                    .end_id = model::end_of_sentence,
                    .first_id = alphabet_.first,
                    .top_k = options_.top_k};
  if (k > 0) {
    draw.values = arena.take(DType::f32, rows, 1 + k);
    draw.ranked_ids = arena.take(DType::i32, rows, k);
    device_.run(device::TopK{.log_probs = draw.values.col_range(1, k),
                             .ids = draw.ranked_ids,
                             .pinned = draw.values.col_range(0, 1),
                             .values = values,
                             .probabilities = probabilities,
                             .pinned_id = draw.end_id,
                             .first_id = draw.first_id,
                             .room = arena.take(DType::i32, rows, device::top_k_room_words(values.cols))});
  }
  device_.run(draw);
  results_.queue(results);
}

bool Sampler::step() {
  const auto rows = static_cast<int32_t>(frontier_.tokens.size());
  model::Frontier next;
  for (int32_t row = 0; row < rows; ++row) {
    const int32_t sentence = frontier_.sentences[row], id = results_.id(rows + row);
    auto& [sample, stops_loops, shows] = sentences_[sentence];
    sample.score += results_.number(row);
    const size_t repeats = stops_loops && shows && length_ % 2 == 0 ? repeats_at_end(sample.ids) : 0;
    if (id == model::end_of_sentence || must_end(sentence) || repeats > 0) {
      sample.score = jobs_[sentence].options.score_of(sample.score, length_ + 1);
      sample.ending = repeats > 0 ? Ending::loop : must_end(sentence) ? Ending::limit : Ending::natural;
      sample.ids.resize(sample.ids.size() - repeats);
      sample.log_probs.resize(sample.ids.size());
      continue;
    }
    sample.ids.push_back(id);
    sample.log_probs.push_back(results_.number(row));
    shows = shows || !alphabet_.is_blank[id];
    next.sentences.push_back(sentence);
    next.parents.push_back(row);
    next.tokens.push_back(id);
  }
  frontier_ = std::move(next);
  ++length_;
  if (!frontier_.tokens.empty()) queue_step();
  return !frontier_.tokens.empty();
}

}  // namespace nmt::search
