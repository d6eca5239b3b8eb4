#include "search/banks.h"

#include <algorithm>
#include <map>

namespace nmt::search {

void Banks::advance(std::span<const Path> candidates, Beam& beam, Tree& tree) {
  struct Choice {
    int place;  // in its bank
    double cost;
    const Path* path;
    Constraints::State state;
  };
  std::vector<Choice> choices;
  std::map<double, int> bank_sizes;
  const double most_gain = constraints_.penalty(states_[0], false);
  for (const Path& path : candidates) {
    if (path.has_ended()) {
      best_rank_ = std::max(best_rank_, path.log_prob - constraints_.penalty(states_[path.before], true));
      beam.finished.push_back(tree.add(path));
      states_.emplace_back();
    } else if (path.log_prob > best_rank_ &&
               (choices.empty() || path.log_prob > choices[0].path->log_prob - most_gain)) {
      Constraints::State state = constraints_.advance(states_[path.before], path.token);
      const double penalty = constraints_.penalty(state, false);
      choices.push_back({bank_sizes[penalty]++, penalty - path.log_prob, &path, std::move(state)});
    }
  }
  // The likeliest stays first, whatever it lacks.
  if (!choices.empty()) choices[0].place = -1;
  std::ranges::stable_sort(choices, {}, [](const Choice& choice) { return std::pair(choice.place, choice.cost); });
  beam.live.clear();
  for (Choice& choice : std::span(choices).first(std::min(choices.size(), beam.width))) {
    beam.live.push_back(tree.add(*choice.path));
    states_.push_back(std::move(choice.state));
  }
}

}  // namespace nmt::search
