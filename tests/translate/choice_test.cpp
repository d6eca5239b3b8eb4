#include "translate/choice.h"

#include <map>

#include "support/helpers.h"

using namespace nmt::translate;

namespace {

// A penalty that is not in the table must not be tried.
double chosen(Trial plain, const std::map<double, Trial>& trials) {
  return better_length_penalty(plain, [&](double penalty) { return trials.at(penalty); }).value_or(1);
}

}  // namespace

TEST_CASE("choice: the length penalty moves towards the references' length while that gains BLEU") {
  CHECK(chosen({30, 0.9}, {{1.5, {31, 0.94}}, {2, {31.5, 0.98}}}) == 2);
  CHECK(chosen({30, 0.9}, {{1.5, {31, 0.94}}, {2, {30.9, 0.96}}}) == 1.5);
  CHECK(chosen({30, 0.9}, {{1.5, {30.01, 0.94}}}) == 1);
  CHECK(chosen({30, 1.1}, {{0.6, {31, 1.0}}}) == 0.6);
}

TEST_CASE("choice: no penalty is tried for translations of the right length, or for a model that has learnt nothing") {
  CHECK(chosen({30, 0.99}, {}) == 1);
  CHECK(chosen({1, 0.5}, {}) == 1);
}
