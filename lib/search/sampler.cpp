#include "search/sampler.h"

#include <cstring>

#include "base/random.h"
#include "model/steps/step_rows.h"
#include "search/loops.h"

namespace nmt::search {
namespace {

constexpr int64_t turn_words = sizeof(device::DrawTurn) / 4;

}  // namespace

void Sampler::join(std::span<const Job* const> jobs) {
  for (int32_t row = predictor_.add(jobs); const Job* const job : jobs)
    sentences_.push_back({*job, row++, length_limit(*job), should_stop_loops(*job)});
}

Tensor Sampler::send_turns() {
  std::vector<device::DrawTurn> turns;
  turns.reserve(sentences_.size());
  for (const Sentence& sentence : sentences_) {
    turns.push_back({.may_end = sentence.shows ? 1 : 0, .must_end = sentence.must_end() ? 1 : 0});
    Random random(mix(sentence.job.example.key, sentence.sample.ids.size()));
    for (double& uniform : turns.back().uniforms) uniform = random.uniform();
  }
  std::vector<int32_t> words(turns.size() * turn_words);
  std::memcpy(words.data(), turns.data(), turns.size() * sizeof(device::DrawTurn));
  return model::send_list(predictor_.device(), predictor_.arena(), words, turn_words);
}

// The results are the log-probability of each row's token, and then the tokens.
void Sampler::queue_step() {
  model::Frontier frontier;
  for (Sentence& sentence : sentences_) {
    frontier.parents.push_back(std::exchange(sentence.row, static_cast<int32_t>(frontier.parents.size())));
    frontier.tokens.push_back(sentence.sample.ids.empty() ? model::end_of_sentence : sentence.sample.ids.back());
  }
  device::Device& device = predictor_.device();
  device::Arena& arena = predictor_.arena();
  const device::Arena::Scope scope(arena);
  const int32_t first_id = predictor_.alphabet().first;
  // So many tokens are ranked beside the end of sentence; 0 if all are drawn from.
  const int64_t k = std::min(shared_.top_k, predictor_.vocabulary() - first_id), rows = std::ssize(sentences_);
  const Tensor turns = send_turns();
  const auto [values, probabilities] = predictor_.predict(frontier, /*needs_probabilities=*/k == 0);
  const Tensor results = arena.take(DType::f32, 2, rows);
  device::Draw draw{.ids = Tensor::dense(results.row_range(1, 1).data, DType::i32, rows, 1),
                    .log_probs = results.view(0, rows, 1),
                    .values = values,
                    .turns = turns,
                    .temperature = shared_.temperature,
                    .end_id = model::end_of_sentence,
                    .first_id = first_id,
                    .top_k = shared_.top_k};
  if (k > 0) {
    draw.values = arena.take(DType::f32, rows, 1 + k);
    draw.ranked_ids = arena.take(DType::i32, rows, k);
    device.run(device::TopK{.log_probs = draw.values.col_range(1, k),
                            .ids = draw.ranked_ids,
                            .pinned = draw.values.col_range(0, 1),
                            .values = values,
                            .probabilities = probabilities,
                            .pinned_id = draw.end_id,
                            .first_id = draw.first_id,
                            .room = arena.take(DType::i32, rows, device::top_k_room_words(values.cols))});
  }
  device.run(draw);
  results_.queue(device, results);
}

bool Sampler::extend(Sentence& sentence, int32_t id, float log_prob) const {
  Hypothesis& sample = sentence.sample;
  sample.score += log_prob;
  const bool may_loop = sentence.stops_loops && sentence.shows && sample.ids.size() % 2 == 0;
  const size_t repeats = may_loop ? repeats_at_end(sample.ids) : 0;
  if (id != model::end_of_sentence && !sentence.must_end() && repeats == 0) {
    sample.ids.push_back(id);
    sample.log_probs.push_back(log_prob);
    sentence.shows = sentence.shows || !predictor_.alphabet().is_blank[id];
    return false;
  }
  sample.score = sentence.job.options.score_of(sample.score, std::ssize(sample.ids) + 1);
  sample.ending = repeats > 0 ? Ending::loop : sentence.must_end() ? Ending::limit : Ending::natural;
  sample.ids.resize(sample.ids.size() - repeats);
  sample.log_probs.resize(sample.ids.size());
  return true;
}

std::vector<Hypotheses> Sampler::read_step() {
  std::vector<Hypotheses> results(sentences_.size());
  for (Sentence& sentence : sentences_) {
    if (extend(sentence, results_.id(std::ssize(results) + sentence.row), results_.number(sentence.row)))
      results[sentence.row].push_back(std::move(sentence.sample));
  }
  return results;
}

}  // namespace nmt::search
