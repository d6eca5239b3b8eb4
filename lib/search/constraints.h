// Constrained decoding: what a beam search is told of the translation that is wanted.
#pragma once

#include <cstdint>
#include <vector>

namespace nmt::search {

// An automaton that each hypothesis walks, one id at a time. Any thread may call it.
class Constraints {
 public:
  using State = std::vector<int16_t>;
  static constexpr size_t most_suggestions = 4;

  virtual ~Constraints() = default;
  virtual State start() const = 0;
  virtual State advance(State state, int32_t id) const = 0;
  // What a hypothesis lacks, or has and should not, in nats. It is taken from the log-probability.
  virtual double penalty(const State& state, bool has_ended) const = 0;
  // Up to `most_suggestions` next ids that would lower the penalty. They are tried beside the model's likeliest.
  virtual std::vector<int32_t> suggest(const State& state) const = 0;

  // Of a finished hypothesis.
  double penalty_of(const std::vector<int32_t>& ids) const {
    State state = start();
    for (const int32_t id : ids) state = advance(std::move(state), id);
    return penalty(state, true);
  }
};

}  // namespace nmt::search
