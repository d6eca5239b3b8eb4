#include "search/beam.h"

namespace nmt::search {

Ids Tree::ids_of(int32_t index) const {
  if (paths_[index].has_ended()) index = paths_[index].before;
  Ids ids(paths_[index].length);
  for (; index > 0; index = paths_[index].before) ids[paths_[index].length - 1] = paths_[index].token;
  return ids;
}

std::vector<float> Tree::log_probs_of(int32_t index) const {
  if (paths_[index].has_ended()) index = paths_[index].before;
  std::vector<float> log_probs(paths_[index].length);
  for (; index > 0; index = paths_[index].before) {
    const Path& path = paths_[index];
    log_probs[path.length - 1] = static_cast<float>(path.log_prob - paths_[path.before].log_prob) - path.guidance;
  }
  return log_probs;
}

void Beam::advance(std::span<const Path> candidates, Tree& tree) {
  live.clear();
  for (size_t rank = 0; rank < candidates.size(); ++rank) {
    if (!candidates[rank].has_ended()) {
      live.push_back(tree.add(candidates[rank]));
    } else if (rank < width) {
      finished.push_back(tree.add(candidates[rank]));
    }
  }
  if (finished.size() >= width) live.clear();
}

}  // namespace nmt::search
