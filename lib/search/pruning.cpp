#include "search/pruning.h"

#include <algorithm>

namespace nmt::search {
namespace {

// A hypothesis is far behind one that is over beam^0.75 times as likely, so a wider beam still searches more.
double margin_of(const SearchOptions& options) { return 0.75 * std::log(options.beam); }

// Paths that end in the same few tokens most likely go on alike, so the one that is behind stays behind.
bool have_joined(const Tree& tree, int32_t one, int32_t other) {
  constexpr int agreeing_tokens = 3;
  for (int count = 0; count < agreeing_tokens; ++count) {
    if (one == 0 || tree[one].token != tree[other].token) return false;
    one = tree[one].before, other = tree[other].before;
  }
  return true;
}

}  // namespace

void prune_ends(std::vector<Path>& candidates, const SearchOptions& options) {
  if (candidates.empty()) return;
  const double least = candidates.front().log_prob - margin_of(options);
  std::erase_if(candidates, [&](const Path& path) { return path.has_ended() && path.log_prob < least; });
}

void prune_beam(Beam& beam, const Tree& tree, const SearchOptions& options) {
  double best_score = -HUGE_VAL;
  for (const int32_t index : beam.finished)
    best_score = std::max(best_score, options.score_of(tree[index].log_prob, tree[index].length));
  size_t kept = 0;
  for (const int32_t index : beam.live) {
    const double hope = tree[index].log_prob + margin_of(options);
    const bool is_behind = (kept > 0 && hope < tree[beam.live.front()].log_prob) ||
                           (!beam.finished.empty() && options.score_of(hope, tree[index].length + 1) < best_score);
    const auto has_joined = [&](int32_t likelier) { return have_joined(tree, index, likelier); };
    if (!is_behind && std::ranges::none_of(std::span(beam.live).first(kept), has_joined)) beam.live[kept++] = index;
  }
  beam.live.resize(kept);
}

}  // namespace nmt::search
