// The rows that follow a sentence's constraints, beside its plain beam.
//
// That beam is left as it is, since a hypothesis that says a wanted phrase too early would crowd out one that will say
// it in time. The results of both are ranked with their penalties.
#pragma once

#include "search/beam.h"

namespace nmt::search {

class SpareBeam {
 public:
  SpareBeam(const Job& job, size_t width)
      : constraints_(*job.constraints), options_(job.options), width_(width), states_{constraints_.start()} {}

  // In the sentence's tree.
  std::vector<int32_t> live, finished;

  // The ids to try after a live path of either beam.
  std::vector<int32_t> suggest(int32_t index) const;
  // After the plain beam has advanced. The candidates are those of the spare rows, and the suggestions.
  void advance(std::span<const Path> candidates, const Beam& plain, Tree& tree);
  // The log-probability of a path of either beam, less its penalty.
  double rank_of(int32_t index, const Tree& tree) const;

 private:
  void follow_tree(const Tree& tree);
  bool is_satisfied(const Beam& plain, const Tree& tree) const;

  const Constraints& constraints_;
  const SearchOptions& options_;
  size_t width_;
  std::vector<Constraints::State> states_;  // of each path in the tree
};

}  // namespace nmt::search
