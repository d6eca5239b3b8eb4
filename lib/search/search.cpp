#include "search/search.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/activity.h"
#include "base/error.h"

namespace nmt::search {

static_assert(model::end_of_sentence == tokenizer::Vocabulary::eos);

int64_t usual_batch_tokens(const device::DeviceTraits& traits, const SearchOptions& options) {
  constexpr int64_t usual_length = 32;
  const int rows_each = options.method == Method::beam ? options.beam : 1;
  if (traits.decoding_rows > 0) return usual_length * traits.decoding_rows / std::max(rows_each, 4);
  return divide_up(traits.micro_tokens, std::max(rows_each, 2));
}

Search::Search(device::Device& device, std::vector<Member> members, const tokenizer::Lexicon& lexicon,
               const SearchOptions& options)
    : device_(device),
      predictor_(device, std::move(members), options.memory_share),
      options_(options),
      first_id_(lexicon.first_generated_id()),
      is_blank_(lexicon.vocabulary().size()) {
  for (int32_t id = first_id_; id < std::ssize(is_blank_); ++id) is_blank_[id] = lexicon.is_blank(id) ? 1 : 0;
  if (options_.batch_tokens == 0) options_.batch_tokens = usual_batch_tokens(device.traits(), options);
}

// Scoring brings back a number for each token and member, where a step of beam search brings four for each row.
BatchLimits Search::limits() const {
  const int64_t rows = device_.traits().decoding_rows, tokens = options_.batch_tokens;
  if (rows == 0) return {tokens, INT64_MAX};
  if (options_.method == Method::score) return {std::min(tokens, divide_up(3 * rows, predictor_.members())), rows};
  return {tokens, std::max<int64_t>(rows / rows_each(), 1)};
}

std::vector<Hypotheses> Search::run(std::span<const model::Example> examples, ConstraintList constraints) {
  Workload work(examples, limits(), constraints);
  while (advance(work)) {
  }
  return std::move(work.results);
}

bool Search::advance(Workload& work) {
  if (!indices_.empty()) {
    device_.finish(ticket_);
    note_activity();
    if (step()) return true;
    for (size_t i = 0; i < indices_.size(); ++i) work.results[indices_[i]] = take_result(i);
  }
  if (halves_.empty()) halves_.push_back(work.take());
  indices_ = halves_.back();
  halves_.pop_back();
  for (; !indices_.empty(); indices_ = indices_.first(indices_.size() / 2)) {
    batch_.clear();
    constraints_.clear();
    stops_loops_.clear();
    for (const size_t index : indices_) {
      batch_.push_back(work.examples[index]);
      constraints_.push_back(work.constraints_of(index));
      stops_loops_.push_back(options_.stop_loops && !is_repetitive(batch_.back().source));
    }
    if (start()) return true;
    halves_.push_back(indices_.subspan(indices_.size() / 2));
  }
  return false;
}

bool Search::start_decoding(int64_t row_words) {
  Demand demand{.rows_each = rows_each(), .total_rows = 0, .row_words = row_words};
  for (size_t i = 0; i < batch_.size(); ++i) {
    demand.rows_each = std::max(demand.rows_each, rows_of(i));
    demand.total_rows += rows_of(i) * length_limit(batch_[i]);
  }
  frontier_ = {.sentences = std::vector<int32_t>(batch_.size()),
               .tokens = std::vector<int32_t>(batch_.size(), model::end_of_sentence)};
  std::iota(frontier_.sentences.begin(), frontier_.sentences.end(), 0);
  return predictor_.start(batch_, demand);
}

void Search::bring_back(const Tensor& results) {
  results_.resize(results.size());
  ticket_ = device_.download(results_.data(), results);
}

float Search::number_at(int64_t index) const {
  if (std::isnan(results_[index]))
    fail("the model's output is not a number; try --precision fp32, or an earlier checkpoint");
  return results_[index];
}

int32_t Search::length_limit(const model::Example& example) const {
  const auto scaled = static_cast<int32_t>(options_.length_ratio * static_cast<double>(example.source.size()));
  return std::min(scaled + 12, predictor_.longest_output());
}

double Search::normalised(double log_prob, size_t tokens) const {
  const auto length = static_cast<double>(tokens);
  return log_prob / std::pow(options_.gnmt_norm ? (5 + length) / 6 : length, options_.length_penalty);
}

}  // namespace nmt::search
