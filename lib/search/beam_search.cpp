#include "search/beam_search.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

namespace nmt::search {
namespace {

// Among equals the earlier parent comes first.
constexpr auto is_likelier = [](const auto& a, const auto& b) {
  return a.log_prob > b.log_prob || (a.log_prob == b.log_prob && a.parent < b.parent);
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
    const double score = live_[row].log_prob - (live_[row].is_spare ? live_[row].penalty : 0);
    std::memcpy(&words[2 * row], &score, sizeof(double));
    if (row == 0 || frontier_.sentences[row] != frontier_.sentences[row - 1] ||
        live_[row].is_spare != live_[row - 1].is_spare)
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
  next_ = {};
  next_live_.clear();
  for (size_t group = 0; group + 1 < group_starts_.size();) {
    const int32_t first_row = group_starts_[group], sentence = frontier_.sentences[first_row];
    must_end_ = length_ + 1 >= length_limit(batch_[sentence]);
    ends_.clear();
    others_.clear();
    spares_.clear();
    for (; group + 1 < group_starts_.size() && frontier_.sentences[group_starts_[group]] == sentence; ++group) {
      const bool is_spare = live_[group_starts_[group]].is_spare;
      list_candidates(group, is_spare ? spares_ : ends_, is_spare ? spares_ : others_);
    }
    list_suggestions(first_row, group_starts_[group]);
    extend_beam(sentence);
    if (constraints_[sentence] != nullptr) extend_spares(sentence);
  }
  std::swap(frontier_, next_);
  std::swap(live_, next_live_);
  ++length_;
  if (!live_.empty()) queue_step();
  return !live_.empty();
}

// The others come best first.
void BeamSearch::list_candidates(size_t group, std::vector<Candidate>& ends, std::vector<Candidate>& others) const {
  for (int32_t row = group_starts_[group]; row < group_starts_[group + 1]; ++row) {
    const float log_prob = number_at(row);
    if (live_[row].shows || must_end_) ends.push_back({live_[row].log_prob + log_prob, row, model::end_of_sentence});
  }
  const int64_t table = (std::ssize(group_starts_) - 1) * options_.beam;
  const int64_t first = std::ssize(live_) + static_cast<int64_t>(group) * options_.beam;
  for (int64_t i = first; !must_end_ && i < first + options_.beam && id_at(i + table) >= 0; ++i) {
    const int32_t parent = id_at(i + 2 * table);
    others.push_back({live_[parent].log_prob + number_at(i), parent, id_at(i + table)});
  }
}

// As candidates for the spare rows.
void BeamSearch::list_suggestions(int32_t first_row, int32_t end_row) {
  const int64_t gathered = std::ssize(live_) + 3 * (std::ssize(group_starts_) - 1) * options_.beam;
  auto at = std::ranges::lower_bound(suggestions_, first_row, {}, &Suggestion::row);
  for (float of_end = 0; at != suggestions_.end() && at->row < end_row && !must_end_; ++at) {
    const float value = number_at(gathered + (at - suggestions_.begin()));
    if (at->token == model::end_of_sentence) {
      of_end = value;
      continue;
    }
    const float log_prob =
        has_probabilities_ ? std::log(std::max(value, FLT_MIN)) : value - of_end + number_at(at->row);
    const auto is_same = [&](const Candidate& other) { return other.parent == at->row && other.token == at->token; };
    if (std::isfinite(log_prob) && std::ranges::none_of(others_, is_same) && std::ranges::none_of(spares_, is_same))
      spares_.push_back({live_[at->row].log_prob + log_prob, at->row, at->token});
  }
}

double BeamSearch::penalty_of(int32_t sentence, const Candidate& candidate) const {
  if (constraints_[sentence] == nullptr) return 0;
  Sentence ids = ids_of(live_[candidate.parent].node);
  if (!candidate.ends()) ids.push_back(candidate.token);
  return constraints_[sentence]->penalty(ids, candidate.ends());
}

// An end counts only among the first `beam` candidates, and the beam is finished once it has had `beam` of them.
void BeamSearch::extend_beam(int32_t sentence) {
  const auto width = static_cast<size_t>(options_.beam);
  std::sort(ends_.begin(), ends_.end(), is_likelier);
  candidates_.resize(ends_.size() + others_.size());
  std::merge(ends_.begin(), ends_.end(), others_.begin(), others_.end(), candidates_.begin(), is_likelier);
  for (const Candidate& candidate : std::span(candidates_).first(std::min(width, candidates_.size()))) {
    if (prunes(sentence) && candidate.log_prob < candidates_.front().log_prob - pruning_margin()) break;
    if (candidate.ends()) finish(sentence, candidate);
  }
  if (outcomes_[sentence].finished.size() - outcomes_[sentence].spare_ends >= width) others_.clear();
  const size_t first_kept = next_live_.size();
  for (Candidate& other : others_) {
    if (prunes(sentence) && is_hopeless(sentence, other, std::span(next_live_).subspan(first_kept))) continue;
    other.penalty = penalty_of(sentence, other);
    follow(sentence, other, &other == others_.data(), /*is_spare=*/false);
  }
}

// Whether it is far behind a finished hypothesis, or behind those `kept` so far, which are likelier. Or it ends in the
// same few tokens as one of the latter, and so would most likely go on as that does, always behind it.
bool BeamSearch::is_hopeless(int32_t sentence, const Candidate& candidate, std::span<const Live> kept) const {
  constexpr int agreeing_tokens = 3;
  const double hope = candidate.log_prob + pruning_margin();
  if (!kept.empty() && hope < kept.front().log_prob) return true;
  const auto outscores = [&](const Finished& one) { return one.score > normalised(hope, length_ + 2); };
  const auto agrees = [&](const Live& other) {
    Node ours{candidate.token, live_[candidate.parent].node}, theirs = nodes_[other.node];
    for (int count = 1; ours.token == theirs.token && ours.before >= 0; ++count) {
      if (count == agreeing_tokens) return true;
      ours = nodes_[ours.before], theirs = nodes_[theirs.before];
    }
    return false;
  };
  return std::ranges::any_of(outcomes_[sentence].finished, outscores) || std::ranges::any_of(kept, agrees);
}

// A spare row goes to a candidate that outranks all the beam by its penalty. Those outlast the beam only while its best
// result lacks something.
void BeamSearch::extend_spares(int32_t sentence) {
  const auto width = static_cast<size_t>(rows_of(sentence) - options_.beam);
  Outcome& outcome = outcomes_[sentence];
  double bar = -HUGE_VAL;
  for (const Candidate& other : others_) bar = std::max(bar, other.rank());
  std::erase_if(spares_, [&](const Candidate& spare) { return !spare.ends() && spare.log_prob <= bar; });
  for (Candidate& spare : spares_) spare.penalty = penalty_of(sentence, spare);
  std::ranges::stable_sort(spares_, std::greater(), &Candidate::rank);
  for (const Candidate& candidate : std::span(spares_).first(std::min(width, spares_.size()))) {
    if (!candidate.ends()) continue;
    finish(sentence, candidate);
    ++outcome.spare_ends;
  }
  if (others_.empty() && !outcome.finished.empty() &&
      (outcome.spare_ends >= width || std::ranges::max(outcome.finished, {}, &Finished::score).is_whole))
    return;
  std::erase_if(spares_, [&](const Candidate& candidate) { return candidate.ends() || candidate.rank() <= bar; });
  spares_.resize(std::min(width, spares_.size()));
  for (const Candidate& spare : spares_) follow(sentence, spare, others_.empty() && &spare == spares_.data(), true);
}

void BeamSearch::finish(int32_t sentence, Candidate end) {
  end.penalty = penalty_of(sentence, end);
  outcomes_[sentence].finished.push_back({normalised(end.rank(), length_ + 1), live_[end.parent].node,
                                          must_end_ ? Ending::limit : Ending::natural, end.rank(), end.penalty == 0,
                                          live_[end.parent].is_spare});
}

void BeamSearch::follow(int32_t sentence, const Candidate& chosen, bool leads, bool is_spare) {
  const Live& parent = live_[chosen.parent];
  const Live live{chosen.log_prob, chosen.penalty, static_cast<int32_t>(nodes_.size()),
                  parent.shows || shows(chosen.token), is_spare};
  nodes_.push_back({chosen.token, parent.node, static_cast<float>(chosen.log_prob - parent.log_prob)});
  if (stop_if_looping(sentence, live, leads)) return;
  next_live_.push_back(live);
  next_.sentences.push_back(sentence);
  next_.parents.push_back(chosen.parent);
  next_.tokens.push_back(chosen.token);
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
  auto& [finished, spare_ends, looped] = outcomes_[sentence];
  // A score favours length, so a spare hypothesis could else win by rambling on after an unlikely phrase.
  double bar = -HUGE_VAL;
  for (const Finished& one : finished) bar = one.is_spare ? bar : std::max(bar, one.rank);
  std::erase_if(finished, [&](const Finished& one) { return one.is_spare && one.rank < bar; });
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

}  // namespace nmt::search
