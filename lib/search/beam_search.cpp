#include "search/beam_search.h"

#include <algorithm>

#include "search/loops.h"
#include "search/pruning.h"

namespace nmt::search {

bool BeamSearch::start() {
  if (!start_decoding(ranking_.row_words())) return false;
  sentences_.reserve(jobs_.size());
  for (const Job& job : jobs_) {
    sentences_.push_back({job, length_limit(job), should_stop_loops(job), {}, {static_cast<size_t>(job.options.beam)}});
    if (job.constraints != nullptr) sentences_.back().spares.emplace(job, spare_rows(job));
  }
  return queue_step();
}

bool BeamSearch::step() {
  for (int32_t index = 0; index < std::ssize(sentences_); ++index) {
    Sentence& sentence = sentences_[index];
    auto& [job, length_limit, stops_loops, tree, beam, spares, looped] = sentence;
    if (beam.live.empty() && (!spares || spares->live.empty())) continue;
    // The best result of a sentence with constraints may be an unlikely one.
    const bool prunes = job.options.prunes && !spares;
    std::vector<Path> candidates = next_candidates(sentence, beam.live.size());
    if (prunes) prune_ends(candidates, job.options);
    beam.advance(candidates, tree);
    if (spares) {
      std::vector<Path> others = next_candidates(sentence, spares->live.size());
      add_suggestions(index, candidates, others);
      spares->advance(others, beam, tree);
      stop_loops(sentence, spares->live, beam.live.empty());
    }
    stop_loops(sentence, beam.live, true);
    if (prunes) prune_beam(beam, tree, job.options);
  }
  return queue_step();
}

// False if no sentence goes on.
bool BeamSearch::queue_step() {
  question_ = {};
  paths_.clear();
  next_group_ = next_wanted_ = 0;
  for (int32_t index = 0; index < std::ssize(sentences_); ++index) {
    ask_about(index, sentences_[index].beam.live, /*is_spare=*/false);
    if (sentences_[index].spares) ask_about(index, sentences_[index].spares->live, /*is_spare=*/true);
  }
  if (!paths_.empty()) ranking_.queue(question_);
  return !paths_.empty();
}

// Makes a group of rows of these paths.
void BeamSearch::ask_about(int32_t sentence, std::span<const int32_t> live, bool is_spare) {
  const auto& [job, length_limit, stops_loops, tree, beam, spares, looped] = sentences_[sentence];
  if (!live.empty()) question_.group_starts.push_back(static_cast<int32_t>(paths_.size()));
  for (const int32_t index : live) {
    const Path& path = tree[index];
    if (spares && path.length + 1 < length_limit) {
      for (const int32_t id : spares->suggest(index))
        question_.wanted.push_back({static_cast<int32_t>(paths_.size()), id});
    }
    question_.frontier.sentences.push_back(sentence);
    question_.frontier.tokens.push_back(path.token);
    if (path.length > 0) question_.frontier.parents.push_back(path.row);
    question_.scores.push_back(is_spare ? spares->rank_of(index, tree) : path.log_prob);
    paths_.push_back(index);
  }
}

Path BeamSearch::extended(const Sentence& sentence, const Ranking::Way& way) const {
  const Path& before = sentence.tree[paths_[way.row]];
  return {.log_prob = before.log_prob + way.log_prob,
          .token = way.token,
          .before = paths_[way.row],
          .length = before.length + 1,
          .row = way.row,
          .shows = before.shows || !alphabet_.is_blank[way.token]};
}

// Of the next group, which has this many rows. The likeliest comes first, and among equals the earlier row.
std::vector<Path> BeamSearch::next_candidates(const Sentence& sentence, size_t rows) {
  std::vector<Path> candidates;
  if (rows == 0) return candidates;
  candidates.reserve(rows + sentence.beam.width);
  const size_t group = next_group_++;
  const int32_t first = question_.group_starts[group];
  const bool must_end = sentence.tree[paths_[first]].length + 1 >= sentence.length_limit;
  for (int32_t row = first; row < first + static_cast<int32_t>(rows); ++row) {
    const Path end = extended(sentence, {row, model::end_of_sentence, ranking_.log_prob_of_ending(row)});
    if (must_end || sentence.tree[end.before].shows) candidates.push_back(end);
  }
  if (!must_end) {
    for (const Ranking::Way& way : ranking_.best_of(group)) candidates.push_back(extended(sentence, way));
  }
  std::ranges::stable_sort(candidates, {}, [](const Path& path) { return std::pair(-path.log_prob, path.row); });
  return candidates;
}

// Adds to the spare candidates those of the sentence's suggestions that are in neither list.
void BeamSearch::add_suggestions(int32_t sentence, std::span<const Path> plain, std::vector<Path>& spare) {
  const std::vector<Ranking::Way>& wanted = question_.wanted;
  for (; next_wanted_ < wanted.size() && question_.frontier.sentences[wanted[next_wanted_].row] == sentence;
       ++next_wanted_) {
    const Ranking::Way way = ranking_.wanted(next_wanted_);
    const auto is_same = [&](const Path& other) { return other.row == way.row && other.token == way.token; };
    if (std::isfinite(way.log_prob) && std::ranges::none_of(plain, is_same) && std::ranges::none_of(spare, is_same))
      spare.push_back(extended(sentences_[sentence], way));
  }
}

// A leader is kept in reserve, so that a sentence has a result even if all its hypotheses loop. A loop that goes on is
// soon caught, so every other step is enough.
void BeamSearch::stop_loops(Sentence& sentence, std::vector<int32_t>& live, bool has_leader) {
  const Tree& tree = sentence.tree;
  if (!sentence.stops_loops || live.empty() || tree[live.front()].length % 2 == 0) return;
  const int32_t leader = live.front();
  std::erase_if(live, [&](int32_t index) { return tree[index].shows && repeats_at_end(tree.ids_of(index)) > 0; });
  if (has_leader && !sentence.looped && (live.empty() || live.front() != leader)) sentence.looped = leader;
}

Hypotheses BeamSearch::take_result(size_t sentence) {
  const Sentence& own = sentences_[sentence];
  const Tree& tree = own.tree;
  const auto rank_of = [&](int32_t index) {
    return own.spares ? own.spares->rank_of(index, tree) : tree[index].log_prob;
  };
  Hypotheses found;
  const auto add = [&](int32_t index) {
    const Ending ending = own.looped                               ? Ending::loop
                          : tree[index].length == own.length_limit ? Ending::limit
                                                                   : Ending::natural;
    found.push_back({tree.ids_of(index), own.job.options.score_of(rank_of(index), tree[index].length),
                     tree.log_probs_of(index), ending});
  };
  // A score favours length, so without this bar a spare hypothesis could win by rambling on after an unlikely phrase.
  double bar = -HUGE_VAL;
  for (const int32_t index : own.beam.finished) {
    add(index);
    bar = std::max(bar, rank_of(index));
  }
  for (const int32_t index : own.spares ? own.spares->finished : std::vector<int32_t>()) {
    if (rank_of(index) >= bar) add(index);
  }
  if (found.empty()) {
    add(own.looped.value_or(0));
    found[0].ids.resize(found[0].ids.size() - repeats_at_end(found[0].ids));
    found[0].log_probs.resize(found[0].ids.size());
  }
  std::ranges::stable_sort(found, std::greater(), &Hypothesis::score);
  found.resize(std::min(found.size(), own.beam.width));
  return found;
}

}  // namespace nmt::search
