// The results of a step are each row's log-probability of ending; then three tables with a row for each group: the
// log-probabilities, ids and rows of its best ways; and then the model's value for each gathered way.
#include "search/ranking.h"

#include <cfloat>
#include <cstring>

#include "model/steps/step_rows.h"

namespace nmt::search {

// The scores, each in two words, and then the bounds of the groups.
Tensor Ranking::send_rows(const Question& question) {
  std::vector<int32_t> words(2 * rows_);
  std::memcpy(words.data(), question.scores.data(), rows_ * sizeof(double));
  words.insert(words.end(), question.group_starts.begin(), question.group_starts.end());
  words.push_back(static_cast<int32_t>(rows_));
  return model::send_list(predictor_.device(), predictor_.arena(), words);
}

void Ranking::queue(const Question& question) {
  const int64_t groups = std::ssize(question.group_starts);
  rows_ = std::ssize(question.scores);
  table_size_ = groups * width_;
  gathered_ = question.wanted;
  ends_.clear();
  for (const Way& way : question.wanted) {
    if (ends_.empty() || gathered_.back().row != way.row) gathered_.push_back({way.row, model::end_of_sentence});
    ends_.push_back(gathered_.size() - 1);
  }

  device::Arena& arena = predictor_.arena();
  const device::Arena::Scope scope(arena);
  const Tensor sent = send_rows(question);
  const auto [values, probabilities] = predictor_.predict(question.frontier, /*needs_probabilities=*/false);
  has_probabilities_ = probabilities;
  const Tensor results = arena.take(DType::f32, 1, rows_ + 3 * table_size_ + std::ssize(gathered_));
  const auto table = [&](int index, DType type) {
    return Tensor::dense(results.view(rows_ + index * table_size_, 1, 1).data, type, groups, width_);
  };
  predictor_.device().run(device::TopK{.log_probs = table(0, DType::f32),
                                       .ids = table(1, DType::i32),
                                       .parents = table(2, DType::i32),
                                       .pinned = results.view(0, rows_, 1),
                                       .values = values,
                                       .probabilities = probabilities,
                                       .pinned_id = model::end_of_sentence,
                                       .first_id = predictor_.alphabet().first,
                                       .room = arena.take(DType::i32, rows_, device::top_k_room_words(values.cols)),
                                       .groups = sent.view(2 * rows_, groups + 1, 1),
                                       .scores = sent.view(0, rows_, 2)});
  if (!gathered_.empty()) gather_wanted(values, results.view(rows_ + 3 * table_size_, std::ssize(gathered_), 1));
  results_.queue(predictor_.device(), results);
}

// The places are 32-bit numbers, so a huge step is gathered in stretches of rows.
void Ranking::gather_wanted(const Tensor& values, const Tensor& to) {
  const int64_t stretch = INT32_MAX / values.stride;
  std::vector<int32_t> places;
  places.reserve(gathered_.size());
  for (const Way& way : gathered_)
    places.push_back(static_cast<int32_t>(way.row % stretch * values.stride + way.token));
  const Tensor list = model::send_list(predictor_.device(), predictor_.arena(), places);
  for (int64_t first = 0, end = 0; first < to.rows; first = end) {
    const int64_t top = gathered_[first].row / stretch * stretch, rows = std::min(stretch, rows_ - top);
    while (end < to.rows && gathered_[end].row >= top && gathered_[end].row < top + rows) ++end;
    predictor_.device().run(
        device::Copy{.out = to.row_range(first, end - first),
                     .in = values.view(top * values.stride, (rows - 1) * values.stride + values.cols, 1),
                     .in_rows = list.row_range(first, end - first)});
  }
}

std::vector<Ranking::Way> Ranking::best_of(size_t group) const {
  std::vector<Way> ways;
  ways.reserve(width_);
  const int64_t first = rows_ + static_cast<int64_t>(group) * width_;
  for (int64_t i = first; i < first + width_ && results_.id(i + table_size_) >= 0; ++i)
    ways.push_back({results_.id(i + 2 * table_size_), results_.id(i + table_size_), results_.number(i)});
  return ways;
}

// A logit is as far from its log-probability as that of the row's end is.
Ranking::Way Ranking::wanted(size_t index) const {
  const auto value = [&](size_t at) { return results_.number(rows_ + 3 * table_size_ + static_cast<int64_t>(at)); };
  Way way = gathered_[index];
  way.log_prob = has_probabilities_ ? std::log(std::max(value(index), FLT_MIN))
                                    : value(index) - value(ends_[index]) + log_prob_of_ending(way.row);
  return way;
}

}  // namespace nmt::search
