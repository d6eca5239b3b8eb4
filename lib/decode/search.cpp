#include "decode/search.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace nmt::decode {

int64_t usual_batch_tokens(const device::DeviceTraits& traits, const SearchOptions& options) {
  return divide_up(traits.micro_tokens, std::max(options.method == Method::beam ? options.beam : 1, 2));
}

std::vector<ExampleIndices> plan_batches(std::span<const model::Example> examples, int64_t batch_tokens) {
  const auto length = [&](size_t i) { return std::ssize(examples[i].source) + 1; };
  const auto longer_side = [&](size_t i) { return std::max(length(i), std::ssize(examples[i].target) + 1); };
  ExampleIndices order(examples.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return std::pair(examples[a].target.size(), length(a)) > std::pair(examples[b].target.size(), length(b));
  });
  std::vector<ExampleIndices> batches;
  int64_t tokens = batch_tokens;
  for (const size_t index : order) {
    if (tokens >= batch_tokens) {
      batches.emplace_back();
      tokens = 0;
    }
    batches.back().push_back(index);
    tokens += longer_side(index);
  }
  return batches;
}

Search::Search(device::Device& device, std::vector<Member> members, const tokenizer::Lexicon& lexicon,
               const SearchOptions& options)
    : predictor_(device, std::move(members), lexicon.first_generated_id()),
      options_(options),
      rows_each_(options.method == Method::beam ? options.beam : 1),
      choices_(1 + std::min(options.method == Method::beam ? options.beam : options.top_k,
                            lexicon.vocabulary().size() - predictor_.first_id())),
      is_blank_(lexicon.vocabulary().size()) {
  for (int32_t id = predictor_.first_id(); id < std::ssize(is_blank_); ++id)
    is_blank_[id] = lexicon.is_blank(id) ? 1 : 0;
  if (options_.batch_tokens == 0) options_.batch_tokens = usual_batch_tokens(device.traits(), options);
}

std::vector<Hypotheses> Search::run(std::span<const model::Example> examples) {
  std::vector<Hypotheses> results(examples.size());
  for (const ExampleIndices& batch : plan_batches(examples, batch_tokens())) run_batch(examples, batch, results);
  return results;
}

void Search::run_batch(std::span<const model::Example> examples, std::span<const size_t> batch,
                       std::span<Hypotheses> results) {
  std::vector<model::Example> chosen;
  Demand demand{.rows_each = rows_each_, .total_rows = 0, .choices = choices_};
  for (const size_t index : batch) demand.total_rows += rows_each_ * length_limit(chosen.emplace_back(examples[index]));
  if (!predictor_.start(chosen, demand, options_.memory_share)) {
    run_batch(examples, batch.first(batch.size() / 2), results);
    return run_batch(examples, batch.subspan(batch.size() / 2), results);
  }
  std::vector<Hypotheses> found = decode(chosen);
  for (size_t i = 0; i < batch.size(); ++i) results[batch[i]] = std::move(found[i]);
}

int32_t Search::length_limit(const model::Example& example) const {
  return std::min(3 * static_cast<int32_t>(example.source.size()) + 12, predictor_.longest_output());
}

model::Frontier Search::first_frontier(size_t sentences) {
  model::Frontier frontier{.sentences = std::vector<int32_t>(sentences),
                           .tokens = std::vector<int32_t>(sentences, model::end_of_sentence)};
  std::iota(frontier.sentences.begin(), frontier.sentences.end(), 0);
  return frontier;
}

double Search::normalised(double log_prob, size_t tokens) const {
  const auto length = static_cast<double>(tokens);
  return log_prob / std::pow(options_.gnmt_norm ? (5 + length) / 6 : length, options_.length_penalty);
}

}  // namespace nmt::decode
