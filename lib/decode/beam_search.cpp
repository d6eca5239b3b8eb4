#include "decode/beam_search.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

namespace nmt::decode {
namespace {

// Among equals the earlier parent comes first.
constexpr auto ranks_higher = [](const auto& a, const auto& b) {
  const double first = a.log_prob - a.penalty, second = b.log_prob - b.penalty;
  return first > second || (first == second && a.parent < b.parent);
};

}  // namespace

std::vector<Hypotheses> BeamSearch::search(std::span<const Sentence> sources) {
  std::vector<model::Example> examples(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) examples[i].source = sources[i];
  return run(examples);
}

bool BeamSearch::start() {
  constexpr int64_t gathered = 1 + Constraints::most_suggestions;
  constexpr int64_t sent_words = 4 + gathered, result_words = 7 + gathered;
  if (!start_decoding(sent_words + result_words + device::top_k_room_words(predictor_.vocabulary()))) return false;
  nodes_.clear();
  live_.assign(batch_.size(), {});
  outcomes_.assign(batch_.size(), {});
  length_ = 0;
  queue_step();
  return true;
}

Sentence BeamSearch::ids_of(int32_t node) const {
  Sentence ids;
  ids.reserve(length_ + 1);
  for (; node >= 0; node = nodes_[node].before) ids.push_back(nodes_[node].token);
  std::ranges::reverse(ids);
  return ids;
}

// The results are each row's log-probability of ending; then three tables with a row for each group: the
// log-probabilities, ids and parents of its best other candidates; and then the model's value for each suggestion.
void BeamSearch::queue_step() {
  const int64_t rows = std::ssize(live_), beam = options_.beam;
  std::vector<int32_t> words(2 * rows);
  group_starts_.clear();
  for (int32_t row = 0; row < rows; ++row) {
    const double score = live_[row].log_prob - (live_[row].steered ? live_[row].penalty : 0);
    std::memcpy(&words[2 * row], &score, sizeof(double));
    if (row == 0 || frontier_.sentences[row] != frontier_.sentences[row - 1] ||
        live_[row].steered != live_[row - 1].steered)
      group_starts_.push_back(row);
  }
  const int64_t groups = std::ssize(group_starts_);
  group_starts_.push_back(static_cast<int32_t>(rows));
  words.insert(words.end(), group_starts_.begin(), group_starts_.end());

  device::Arena& arena = predictor_.arena();
  const device::Arena::Scope scope(arena);
  const Tensor sent = arena.take(DType::i32, 1, std::ssize(words));
  device_.upload(sent, words.data());
  const auto [values, probabilities] = predictor_.predict(frontier_, /*needs_probabilities=*/false);
  has_probabilities_ = probabilities;
  const std::vector<int32_t> places = places_to_gather(values.stride);
  const Tensor results = arena.take(DType::f32, 1, rows + 3 * groups * beam + std::ssize(places));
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
  if (!places.empty()) {
    const Tensor list = arena.take(DType::i32, std::ssize(places), 1);
    device_.upload(list, places.data());
    device_.run(device::Copy{.out = results.view(rows + 3 * groups * beam, list.rows, 1),
                             .in = values.view(0, (rows - 1) * values.stride + values.cols, 1),
                             .in_rows = list});
  }
  bring_back(results);
}

// Lists the suggestions, and gives their places among the values of the step.
std::vector<int32_t> BeamSearch::places_to_gather(int64_t stride) {
  suggestions_.clear();
  for (int32_t row = 0; row < std::ssize(live_) && (row + 1) * stride <= INT32_MAX; ++row) {
    const Constraints* const constraints = constraints_[frontier_.sentences[row]];
    if (constraints == nullptr || (length_ > 0 && live_[row].penalty == 0)) continue;
    suggestions_.push_back({row, model::end_of_sentence});
    for (const int32_t token : constraints->suggest(ids_of(live_[row].node))) suggestions_.push_back({row, token});
  }
  std::vector<int32_t> places;
  places.reserve(suggestions_.size());
  for (const auto& [row, token] : suggestions_) places.push_back(static_cast<int32_t>(row * stride + token));
  return places;
}

bool BeamSearch::step() {
  model::Frontier next;
  std::vector<Live> next_live;
  next_live.reserve(live_.size());
  const size_t groups = group_starts_.size() - 1;
  for (size_t first = 0, end = 0; first < groups; first = end) {
    const int32_t sentence = frontier_.sentences[group_starts_[first]];
    for (end = first + 1; end < groups && frontier_.sentences[group_starts_[end]] == sentence;) ++end;
    const bool must_end = length_ + 1 >= length_limit(batch_[sentence]);
    list_candidates(first, end, must_end);
    if (constraints_[sentence] != nullptr)
      apply_constraints(*constraints_[sentence], group_starts_[first], group_starts_[end], must_end);
    extend(sentence, must_end, next, next_live);
  }
  frontier_ = std::move(next);
  live_ = std::move(next_live);
  ++length_;
  if (!live_.empty()) queue_step();
  return !live_.empty();
}

void BeamSearch::list_candidates(size_t first_group, size_t end_group, bool must_end) {
  ends_.clear();
  for (int32_t row = group_starts_[first_group]; row < group_starts_[end_group]; ++row) {
    const float log_prob = number_at(row);
    if (live_[row].shows || must_end) ends_.push_back({live_[row].log_prob + log_prob, row, model::end_of_sentence});
  }
  others_.clear();
  const int64_t table = (std::ssize(group_starts_) - 1) * options_.beam;
  for (size_t group = first_group; group < end_group && !must_end; ++group) {
    const int64_t first = std::ssize(live_) + static_cast<int64_t>(group) * options_.beam;
    for (int64_t i = first; i < first + options_.beam && id_at(i + table) >= 0; ++i) {
      const int32_t parent = id_at(i + 2 * table);
      others_.push_back({live_[parent].log_prob + number_at(i), parent, id_at(i + table)});
    }
  }
}

// Adds the suggestions to the candidates, gives each its penalty, and ranks them by it.
void BeamSearch::apply_constraints(const Constraints& constraints, int32_t first_row, int32_t end_row, bool must_end) {
  const int64_t gathered = std::ssize(live_) + 3 * (std::ssize(group_starts_) - 1) * options_.beam;
  auto at = std::ranges::lower_bound(suggestions_, first_row, {}, &Suggestion::row);
  for (float of_end = 0; at != suggestions_.end() && at->row < end_row && !must_end; ++at) {
    const float value = number_at(gathered + (at - suggestions_.begin()));
    if (at->token == model::end_of_sentence) {
      of_end = value;
      continue;
    }
    const float log_prob =
        has_probabilities_ ? std::log(std::max(value, FLT_MIN)) : value - of_end + number_at(at->row);
    const auto is_same = [&](const Candidate& other) { return other.parent == at->row && other.token == at->token; };
    if (std::isfinite(log_prob) && std::ranges::none_of(others_, is_same))
      others_.push_back({live_[at->row].log_prob + log_prob, at->row, at->token});
  }
  for (Candidate& end : ends_) end.penalty = constraints.penalty(ids_of(live_[end.parent].node), /*ended=*/true);
  for (Candidate& other : others_) {
    Sentence ids = ids_of(live_[other.parent].node);
    ids.push_back(other.token);
    other.penalty = constraints.penalty(ids, /*ended=*/false);
  }
  std::ranges::stable_sort(others_, ranks_higher);
}

// An end counts only among the first `beam` candidates, and a sentence is finished once it has had `beam` of them.
void BeamSearch::extend(int32_t sentence, bool must_end, model::Frontier& next, std::vector<Live>& next_live) {
  const auto width = static_cast<size_t>(options_.beam);
  std::sort(ends_.begin(), ends_.end(), ranks_higher);
  candidates_.resize(ends_.size() + others_.size());
  std::merge(ends_.begin(), ends_.end(), others_.begin(), others_.end(), candidates_.begin(), ranks_higher);
  std::vector<Finished>& finished = outcomes_[sentence].finished;
  for (const Candidate& candidate : std::span(candidates_).first(std::min(width, candidates_.size()))) {
    if (candidate.token != model::end_of_sentence) continue;
    finished.push_back({normalised(candidate.log_prob - candidate.penalty, length_ + 1), live_[candidate.parent].node,
                        must_end ? Ending::limit : Ending::natural});
  }
  if (finished.size() >= width) return;
  const size_t steered = constraints_[sentence] != nullptr ? std::min((width + 1) / 2, others_.size()) : 0;
  if (steered > 0) std::ranges::stable_sort(std::span(others_).subspan(steered), std::greater(), &Candidate::log_prob);
  for (size_t place = 0; place < std::min(width, others_.size()); ++place) {
    const Candidate& chosen = others_[place];
    const Live& parent = live_[chosen.parent];
    const Live live{chosen.log_prob, chosen.penalty, static_cast<int32_t>(nodes_.size()),
                    parent.shows || shows(chosen.token), place < steered};
    nodes_.push_back({chosen.token, parent.node, static_cast<float>(chosen.log_prob - parent.log_prob)});
    if (stop_if_looping(sentence, live, place == 0)) continue;
    next_live.push_back(live);
    next.sentences.push_back(sentence);
    next.parents.push_back(chosen.parent);
    next.tokens.push_back(chosen.token);
  }
}

// A leader is kept in reserve, so that a sentence has a result even if all its hypotheses loop.
bool BeamSearch::stop_if_looping(int32_t sentence, const Live& live, bool leads) {
  size_t repeats = live.shows && checks_loops(sentence, length_) ? repeats_at_end(ids_of(live.node)) : 0;
  if (repeats == 0) return false;
  if (leads && !outcomes_[sentence].looped) {
    int32_t node = live.node;
    for (; repeats > 0; --repeats) node = nodes_[node].before;
    outcomes_[sentence].looped = {normalised(live.log_prob - live.penalty, length_ + 1), node, Ending::loop};
  }
  return true;
}

Hypotheses BeamSearch::take_result(size_t sentence) {
  auto& [finished, looped] = outcomes_[sentence];
  if (looped && finished.empty()) finished.push_back(*looped);
  std::stable_sort(finished.begin(), finished.end(), [](const auto& a, const auto& b) { return a.score > b.score; });
  Hypotheses best(std::min<size_t>(finished.size(), options_.beam));
  for (size_t i = 0; i < best.size(); ++i) {
    best[i] = {ids_of(finished[i].node), finished[i].score, {}, looped ? Ending::loop : finished[i].ending};
    for (int32_t node = finished[i].node; node >= 0; node = nodes_[node].before)
      best[i].log_probs.push_back(nodes_[node].log_prob);
    std::ranges::reverse(best[i].log_probs);
  }
  return best;
}

}  // namespace nmt::decode
