#include "search/beam_search.h"

#include <algorithm>

#include "search/loops.h"
#include "search/pruning.h"

namespace nmt::search {

void BeamSearch::join(std::span<const Job* const> jobs) {
  for (int32_t row = predictor_.add(jobs); const Job* const job : jobs) {
    sentences_.push_back(
        {*job, row++, length_limit(*job), should_stop_loops(*job), {}, {static_cast<size_t>(job->rows())}});
    if (job->constraints != nullptr) sentences_.back().banks.emplace(*job->constraints);
  }
}

std::vector<Hypotheses> BeamSearch::read_step() {
  std::vector<Hypotheses> results;
  results.reserve(sentences_.size());
  for (Sentence& sentence : sentences_) {
    advance(sentence);
    results.push_back(sentence.beam.live.empty() ? result_of(sentence) : Hypotheses());
  }
  return results;
}

void BeamSearch::advance(Sentence& sentence) {
  auto& [job, first_row, length_limit, stops_loops, tree, beam, banks, looped] = sentence;
  if (banks) {
    banks->advance(next_constrained_candidates(sentence), beam, tree);
  } else {
    std::vector<Path> candidates = next_candidates(sentence, beam.live.size());
    if (job.options.prunes) prune_ends(candidates, job.options);
    beam.advance(candidates, tree);
  }
  stop_loops(sentence);
  if (job.options.prunes && !banks) prune_beam(beam, tree, job.options);
}

// The rows of a sentence make one group, or with constraints a group each.
void BeamSearch::queue_step() {
  question_ = {.frontier = {.only_likely = skips_unlikely_}};
  paths_.clear(), hints_.clear();
  next_group_ = next_wanted_ = 0;
  for (const auto& [job, first_row, length_limit, stops_loops, tree, beam, banks, looped] : sentences_) {
    for (const int32_t index : beam.live) {
      const Path& path = tree[index];
      const auto row = static_cast<int32_t>(paths_.size());
      if (banks || index == beam.live.front()) question_.group_starts.push_back(row);
      const bool is_guided = job.guide != nullptr && path.length + 1 < length_limit;
      for (const Guide::Hint& hint :
           hints_.emplace_back(is_guided ? job.guide->hints(tree.ids_of(index)) : std::vector<Guide::Hint>()))
        question_.wanted.push_back({row, hint.token}), question_.frontier.wanted.push_back({row, hint.token});
      if (banks && path.length + 1 < length_limit) {
        for (const int32_t id : banks->suggest(index)) question_.wanted.push_back({row, id});
      }
      question_.frontier.tokens.push_back(path.token);
      question_.frontier.parents.push_back(path.length > 0 ? path.row : first_row);
      question_.scores.push_back(path.log_prob);
      paths_.push_back(index);
    }
  }
  ranking_.queue(question_);
}

Path BeamSearch::extended(const Sentence& sentence, const Ranking::Way& way) const {
  const Path& before = sentence.tree[paths_[way.row]];
  return {.log_prob = before.log_prob + way.log_prob,
          .token = way.token,
          .before = paths_[way.row],
          .length = before.length + 1,
          .row = way.row,
          .shows = before.shows || !predictor_.alphabet().is_blank[way.token]};
}

// Of the next group, which has this many rows. The likeliest comes first, and among equals the earlier row.
std::vector<Path> BeamSearch::next_candidates(const Sentence& sentence, size_t rows) {
  std::vector<Path> candidates;
  candidates.reserve(rows + sentence.beam.width);
  const size_t group = next_group_++;
  const int32_t first = question_.group_starts[group];
  const bool must_end = sentence.tree[paths_[first]].length + 1 >= sentence.length_limit;
  for (int32_t row = first; row < first + static_cast<int32_t>(rows); ++row) {
    const Path end = extended(sentence, {row, model::end_of_sentence, ranking_.log_prob_of_ending(row)});
    if (must_end || sentence.tree[end.before].shows) candidates.push_back(end);
  }
  if (!must_end) {
    for (Ranking::Way way : ranking_.best_of(group)) {
      way.row = std::clamp(way.row, first, first + static_cast<int32_t>(rows) - 1);  // a dry simulator gives zeros
      candidates.push_back(extended(sentence, way));
    }
  }
  for (int32_t row = first; row < first + static_cast<int32_t>(rows); ++row) follow_hints(sentence, row, candidates);
  std::ranges::stable_sort(candidates, {}, [](const Path& path) { return std::pair(-path.log_prob, path.row); });
  size_t going_on = 0;
  std::erase_if(candidates, [&](const Path& path) { return !path.has_ended() && ++going_on > sentence.beam.width; });
  return candidates;
}

// Gives a row's candidates their probabilities under the guide, and adds those that it hints at.
void BeamSearch::follow_hints(const Sentence& sentence, int32_t row, std::vector<Path>& candidates) {
  if (hints_[row].empty()) return;
  double sum = 1;
  for (const Guide::Hint& hint : hints_[row]) {
    Ranking::Way way = ranking_.wanted(next_wanted_++);
    const bool may_be_said = way.token == model::end_of_sentence || way.token >= predictor_.alphabet().first;
    if (!may_be_said || !std::isfinite(way.log_prob)) continue;
    const double gain = hint.gain(way.log_prob);
    sum += gain;
    const float own = std::exchange(way.log_prob, static_cast<float>(std::log(std::exp(double{way.log_prob}) + gain)));
    const auto is_it = [&](const Path& path) { return path.row == row && path.token == way.token; };
    if (std::erase_if(candidates, is_it) > 0 || way.token != model::end_of_sentence)
      candidates.emplace_back(extended(sentence, way)).guidance = way.log_prob - own;
  }
  for (Path& path : candidates) {
    if (path.row == row) path.log_prob -= std::log(sum), path.guidance -= static_cast<float>(std::log(sum));
  }
}

// The best few of each row, and its suggestions; the likeliest first. A row ends only where nothing is likelier.
std::vector<Path> BeamSearch::next_constrained_candidates(const Sentence& sentence) {
  constexpr size_t most_of_a_row = 4;
  const std::vector<Ranking::Way>& wanted = question_.wanted;
  std::vector<Path> all;
  for (size_t i = 0; i < sentence.beam.live.size(); ++i) {
    const int32_t row = question_.group_starts[next_group_];
    std::vector<Path> own = next_candidates(sentence, 1);
    if (!own.empty() && !own.front().has_ended()) std::erase_if(own, std::mem_fn(&Path::has_ended));
    own.resize(std::min(own.size(), most_of_a_row));
    for (; next_wanted_ < wanted.size() && wanted[next_wanted_].row == row; ++next_wanted_) {
      const Ranking::Way way = ranking_.wanted(next_wanted_);
      if (std::isfinite(way.log_prob) && std::ranges::count(own, way.token, &Path::token) == 0)
        own.push_back(extended(sentence, way));
    }
    all.insert(all.end(), own.begin(), own.end());
  }
  std::ranges::stable_sort(all, std::greater(), &Path::log_prob);
  return all;
}

// A leader is kept in reserve, so that a sentence has a result even if all its hypotheses loop. A loop that goes on is
// soon caught, so every other step is enough.
void BeamSearch::stop_loops(Sentence& sentence) {
  std::vector<int32_t>& live = sentence.beam.live;
  const Tree& tree = sentence.tree;
  if (!sentence.stops_loops || live.empty() || tree[live.front()].length % 2 == 0) return;
  const int32_t leader = live.front();
  std::erase_if(live, [&](int32_t index) { return tree[index].shows && repeats_at_end(tree.ids_of(index)) > 0; });
  if (!sentence.looped && (live.empty() || live.front() != leader)) sentence.looped = leader;
}

Hypotheses BeamSearch::result_of(const Sentence& own) {
  const Tree& tree = own.tree;
  Hypotheses found;
  const auto add = [&](int32_t index) {
    const Ending ending = own.looped                               ? Ending::loop
                          : tree[index].length == own.length_limit ? Ending::limit
                                                                   : Ending::natural;
    found.push_back({tree.ids_of(index), own.job.options.score_of(tree[index].log_prob, tree[index].length),
                     tree.log_probs_of(index), ending, tree[index].log_prob});
  };
  std::ranges::for_each(own.beam.finished, add);
  if (found.empty()) {
    add(own.looped.value_or(0));
    found[0].ids.resize(found[0].ids.size() - repeats_at_end(found[0].ids));
    found[0].log_probs.resize(found[0].ids.size());
  }
  std::ranges::stable_sort(found, std::greater(), &Hypothesis::score);
  if (!own.banks) found.resize(std::min(found.size(), own.beam.width));
  return found;
}

}  // namespace nmt::search
