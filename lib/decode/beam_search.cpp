#include "decode/beam_search.h"

#include <algorithm>
#include <cstring>

namespace nmt::decode {

std::vector<Hypotheses> BeamSearch::search(std::span<const Sentence> sources) {
  std::vector<model::Example> examples(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) examples[i].source = sources[i];
  return run(examples);
}

bool BeamSearch::start() {
  constexpr int64_t sent_words = 4, result_words = 4;
  if (!start_decoding(sent_words + result_words + device::top_k_room_words(predictor_.vocabulary()))) return false;
  nodes_.clear();
  live_.assign(batch_.size(), {});
  finished_.assign(batch_.size(), {});
  length_ = 0;
  queue_step();
  return true;
}

// The results are each row's log-probability of ending, and then three tables with a row for each sentence: the
// log-probabilities, ids and parents of its best other candidates.
void BeamSearch::queue_step() {
  const int64_t rows = std::ssize(live_), beam = options_.beam;
  std::vector<int32_t> words(2 * rows);
  group_starts_.clear();
  for (int32_t row = 0; row < rows; ++row) {
    std::memcpy(&words[2 * row], &live_[row].log_prob, sizeof(double));
    if (row == 0 || frontier_.sentences[row] != frontier_.sentences[row - 1]) group_starts_.push_back(row);
  }
  const int64_t groups = std::ssize(group_starts_);
  group_starts_.push_back(static_cast<int32_t>(rows));
  words.insert(words.end(), group_starts_.begin(), group_starts_.end());

  device::Arena& arena = predictor_.arena();
  const device::Arena::Scope scope(arena);
  const Tensor sent = arena.take(DType::i32, 1, std::ssize(words));
  device_.upload(sent, words.data());
  const auto [values, probabilities] = predictor_.predict(frontier_, /*needs_probabilities=*/false);
  const Tensor results = arena.take(DType::f32, 1, rows + 3 * groups * beam);
  const auto table = [&](int index, DType type) {
    return Tensor::dense(results.view(rows + index * groups * beam, 1, 1).data, type, groups, beam);
  };
  device_.run(device::TopK{.log_probs = table(0, DType::f32),
                           .ids = table(1, DType::i32),
                           .parents = table(2, DType::i32),
                           .pinned = results.view(0, rows, 1),
                           .values = values,
                           .probabilities = probabilities,
                           .pinned_id = model::end_of_sentence,
                           .first_id = first_id_,
                           .room = arena.take(DType::i32, rows, device::top_k_room_words(values.cols)),
                           .groups = sent.view(2 * rows, groups + 1, 1),
                           .scores = sent.view(0, rows, 2)});
  bring_back(results);
}

bool BeamSearch::step() {
  model::Frontier next;
  std::vector<Live> next_live;
  next_live.reserve(live_.size());
  for (size_t group = 0; group + 1 < group_starts_.size(); ++group) {
    const int32_t sentence = frontier_.sentences[group_starts_[group]];
    list_candidates(group, length_ + 1 >= length_limit(batch_[sentence]));
    extend(sentence, next, next_live);
  }
  frontier_ = std::move(next);
  live_ = std::move(next_live);
  ++length_;
  if (!live_.empty()) queue_step();
  return !live_.empty();
}

// Best first. Among equals the earlier parent comes first, and its end before its other tokens.
void BeamSearch::list_candidates(size_t group, bool must_end) {
  const auto better = [](const Candidate& a, const Candidate& b) {
    return a.log_prob > b.log_prob || (a.log_prob == b.log_prob && a.parent < b.parent);
  };
  ends_.clear();
  for (int32_t row = group_starts_[group]; row < group_starts_[group + 1]; ++row) {
    const float log_prob = number_at(row);
    if (live_[row].shows || must_end) ends_.push_back({live_[row].log_prob + log_prob, row, model::end_of_sentence});
  }
  std::sort(ends_.begin(), ends_.end(), better);
  others_.clear();
  const int64_t table = (std::ssize(group_starts_) - 1) * options_.beam;
  const int64_t first = std::ssize(live_) + static_cast<int64_t>(group) * options_.beam;
  for (int64_t i = first; !must_end && i < first + options_.beam && id_at(i + table) >= 0; ++i) {
    const int32_t parent = id_at(i + 2 * table);
    others_.push_back({live_[parent].log_prob + number_at(i), parent, id_at(i + table)});
  }
  candidates_.resize(ends_.size() + others_.size());
  std::merge(ends_.begin(), ends_.end(), others_.begin(), others_.end(), candidates_.begin(), better);
}

// An end counts only among the first `beam` candidates, and a sentence is finished once it has had `beam` of them.
void BeamSearch::extend(int32_t sentence, model::Frontier& next, std::vector<Live>& next_live) {
  const auto width = static_cast<size_t>(options_.beam);
  std::vector<Finished>& finished = finished_[sentence];
  for (const Candidate& candidate : std::span(candidates_).first(std::min(width, candidates_.size()))) {
    if (candidate.token == model::end_of_sentence)
      finished.push_back({normalised(candidate.log_prob, length_ + 1), live_[candidate.parent].node});
  }
  if (finished.size() >= width) return;
  for (const auto& [log_prob, parent, token] : others_) {
    next_live.push_back({log_prob, static_cast<int32_t>(nodes_.size()), live_[parent].shows || shows(token)});
    nodes_.push_back({token, live_[parent].node});
    next.sentences.push_back(sentence);
    next.parents.push_back(parent);
    next.tokens.push_back(token);
  }
}

Hypotheses BeamSearch::take_result(size_t sentence) {
  std::vector<Finished>& finished = finished_[sentence];
  std::stable_sort(finished.begin(), finished.end(), [](const auto& a, const auto& b) { return a.score > b.score; });
  Hypotheses best(std::min<size_t>(finished.size(), options_.beam));
  for (size_t i = 0; i < best.size(); ++i) {
    best[i].score = finished[i].score;
    for (int32_t node = finished[i].node; node >= 0; node = nodes_[node].before)
      best[i].ids.push_back(nodes_[node].token);
    std::reverse(best[i].ids.begin(), best[i].ids.end());
  }
  return best;
}

}  // namespace nmt::decode
