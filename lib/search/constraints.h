// What a search is told of the translation that is wanted, and how it knows a loop.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace nmt::search {

// Steers the beam search of one sentence. Any thread may call it.
class Constraints {
 public:
  static constexpr size_t most_suggestions = 4;

  virtual ~Constraints() = default;
  // What a hypothesis lacks, or has and should not, in nats. It is taken from the log-probability.
  virtual double penalty(std::span<const int32_t> ids, bool ended) const = 0;
  // Up to `most_suggestions` next tokens that would lower the penalty. They are tried beside the model's likeliest.
  virtual std::vector<int32_t> suggest(std::span<const int32_t> ids) const = 0;
};

// If the ids end by saying one thing over and over, how many of them are the repeats; else 0.
size_t repeats_at_end(std::span<const int32_t> ids);
// Whether a source repeats itself enough that its translation may well do so.
bool is_repetitive(std::span<const int32_t> ids);

}  // namespace nmt::search
