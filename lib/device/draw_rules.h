// How a token is drawn, in the steps that every back end must take alike.
//
// A draw narrows its range in rounds, each with a random number of its own. One number laid along all the weights would
// pick another token whenever any weight rounded differently, as it does from one device or batch to the next.
#pragma once

#include "device/scalar_rules.h"

namespace nmt::device {

constexpr int draw_parts = 16, most_draw_rounds = 6;  // enough for 2^24 tokens

struct DrawTurn {
  double uniforms[most_draw_rounds];  // in [0, 1)
  int32_t may_end, must_end;
};

struct DrawRange {
  int32_t first, count;

  // The last parts may be short, or empty.
  NMT_ANY_DEVICE DrawRange part(int index) const {
    const int32_t size = (count + draw_parts - 1) / draw_parts, left = count - index * size;
    return {first + index * size, left < 0 ? 0 : left < size ? left : size};
  }
};

// A part, with a chance in proportion to the sum of its weights.
NMT_ANY_DEVICE inline int choose_part(const double* sums, double uniform) {
  double total = 0;
  for (int i = 0; i < draw_parts; ++i) total += sums[i];
  double rest = uniform * total;
  int chosen = 0;
  for (int i = 0; i < draw_parts && rest >= 0; rest -= sums[i++]) {
    if (sums[i] > 0) chosen = i;
  }
  return chosen;
}

// The `top_k` likeliest of a row that has the end of sentence and then the best others, best first. The end takes the
// place of the last of those if it is as likely.
NMT_ANY_DEVICE inline DrawRange ranked_range(const DrawTurn& turn, const float* log_probs, int32_t count,
                                             int32_t top_k) {
  const bool has_room = count <= top_k;
  const bool with_end = turn.may_end != 0 && (has_room || log_probs[0] >= log_probs[count - 1]);
  return {with_end ? 0 : 1, with_end && has_room ? count : count - 1};
}

}  // namespace nmt::device
