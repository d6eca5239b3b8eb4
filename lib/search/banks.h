// Chooses the rows of a sentence with constraints, in place of the plain beam's rule.
//
// A hypothesis that says a wanted phrase too early would crowd out one that will say it in time. So those with one
// penalty make a bank, and the banks share the rows evenly (Post and Vilar 2018).
#pragma once

#include "search/beam.h"

namespace nmt::search {

class Banks {
 public:
  explicit Banks(const Constraints& constraints) : constraints_(constraints), states_{constraints.start()} {}

  // The ids to try after a live path.
  std::vector<int32_t> suggest(int32_t index) const { return constraints_.suggest(states_[index]); }
  // As Beam::advance(), but every end among the candidates counts. The search goes on while a hypothesis may still beat
  // the best finished one.
  void advance(std::span<const Path> candidates, Beam& beam, Tree& tree);

 private:
  const Constraints& constraints_;
  std::vector<Constraints::State> states_;  // of each path in the tree
  double best_rank_ = -HUGE_VAL;            // of the finished ones: a log-probability, less its penalty
};

}  // namespace nmt::search
