// What the recipes settle before there are shards to train on: the number of subwords, and the size of a student.
#pragma once

#include <optional>

#include "model/config.h"

namespace nmt::train {

// For a corpus of so many pairs, and a model of this width if that is known.
int32_t subwords_for(int64_t pairs, std::optional<int32_t> width, bool is_student = false);

// A subword in capitals takes a place of its own.
constexpr int32_t with_room_for_capitals(int32_t subwords) { return subwords * 8 / 5; }

// It has one decoder layer.
struct Student {
  int32_t width = 0, layers = 0, subwords = 0;
  double speedup = 0;  // to expect in translating on a CPU
};

struct StudentDemands {
  std::optional<double> speedup;
  std::optional<int32_t> subwords;
};

constexpr double usual_speedup = 15;
constexpr int32_t least_student_width = 64;

// Shrinks `largest` until it is fast enough, or can shrink no more.
Student fit_student(const model::ModelConfig& teacher, Student largest, const StudentDemands& demands);

}  // namespace nmt::train
