#include "search/spare_beam.h"

#include <algorithm>

namespace nmt::search {

std::vector<int32_t> SpareBeam::suggest(int32_t index) const { return constraints_.suggest(states_[index]); }

double SpareBeam::rank_of(int32_t index, const Tree& tree) const {
  return tree[index].log_prob - constraints_.penalty(states_[index], tree[index].has_ended());
}

void SpareBeam::follow_tree(const Tree& tree) {
  for (auto index = static_cast<int32_t>(states_.size()); index < tree.size(); ++index) {
    const Path& path = tree[index];
    states_.push_back(path.has_ended() ? states_[path.before] : constraints_.advance(states_[path.before], path.token));
  }
}

// Whether the best result so far lacks nothing.
bool SpareBeam::is_satisfied(const Beam& plain, const Tree& tree) const {
  std::vector<int32_t> all = plain.finished;
  all.insert(all.end(), finished.begin(), finished.end());
  const auto score = [&](int32_t index) { return options_.score_of(rank_of(index, tree), tree[index].length); };
  return !all.empty() && constraints_.penalty(states_[std::ranges::max(all, {}, score)], true) == 0;
}

// A spare row goes to a candidate that outranks all the plain beam. Those outlast that beam only while its best result
// lacks something.
void SpareBeam::advance(std::span<const Path> candidates, const Beam& plain, Tree& tree) {
  follow_tree(tree);
  double bar = -HUGE_VAL;
  for (const int32_t index : plain.live) bar = std::max(bar, rank_of(index, tree));
  std::vector<std::pair<double, int32_t>> ranked;
  for (const Path& candidate : candidates) {
    if (!candidate.has_ended() && candidate.log_prob <= bar) continue;
    const int32_t index = tree.add(candidate);
    follow_tree(tree);
    ranked.emplace_back(rank_of(index, tree), index);
  }
  std::ranges::stable_sort(ranked, std::greater(), [](const auto& one) { return one.first; });
  live.clear();
  for (size_t place = 0; place < ranked.size(); ++place) {
    const auto [rank, index] = ranked[place];
    if (tree[index].has_ended() && place < width_) finished.push_back(index);
    if (!tree[index].has_ended() && rank > bar && live.size() < width_) live.push_back(index);
  }
  if (plain.live.empty() && (finished.size() >= width_ || is_satisfied(plain, tree))) live.clear();
}

}  // namespace nmt::search
