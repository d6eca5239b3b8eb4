#include "search/guide.h"

#include <doctest/doctest.h>

#include <algorithm>

using nmt::search::Guide;

namespace {

// What the token gains after `said`, if the model gives it this log-probability.
double gain_of(const Guide& guide, const std::vector<int32_t>& said, int32_t token, double log_prob) {
  const std::vector<Guide::Hint> hints = guide.hints(said);
  const auto hint = std::ranges::find(hints, token, &Guide::Hint::token);
  return hint != hints.end() ? hint->gain(log_prob) : 0;
}

}  // namespace

TEST_CASE("guide: an unlikely token of an example wins where the sources agree, and not where they differ") {
  const Guide guide({{{10, 11, 12, 13, 2}, {-1, -1, -7, -1, -1}, 0.9}});
  CHECK(gain_of(guide, {10, 11}, 12, -7) > 1);
  CHECK(gain_of(guide, {10, 11}, 12, -12) < 0.01);
  CHECK(gain_of(guide, {10, 11}, 14, -1) == 0);
}

TEST_CASE("guide: a nearer example and a longer agreement count for more, and no token is asked for twice") {
  const std::vector<float> sure(5, -1);
  const Guide guide({{{10, 11, 12, 13, 2}, sure, 0.9}, {{10, 11, 20, 21, 2}, sure, 0.5}});
  CHECK(gain_of(guide, {10, 11}, 12, -1) > gain_of(guide, {10, 11}, 20, -1));
  CHECK(gain_of(guide, {10, 11}, 12, -1) > gain_of(guide, {30, 11}, 12, -1));
  CHECK(gain_of(guide, {30, 11}, 12, -1) > gain_of(guide, {30, 31}, 12, -1));
  CHECK(gain_of(guide, {12, 11}, 12, -1) == 0);
}
