#include "train/plan/text_sizes.h"

#include <algorithm>
#include <cmath>

namespace nmt::train {
namespace {

// Translating scores every subword, so a student that is to be fast gets few.
constexpr int32_t student_subwords_for_unit_of_width = 32;

// In multiplications for a token. The pruned beam has about 2.3 rows. Each result of a product is also scaled, rounded
// or ranked, which timings of widths from 128 to 768 put at 512 more.
double translating_cost(const model::ModelConfig& model) {
  const double width = model.width;
  const double inner =
      model.architecture == model::Architecture::lstm ? 4 * width : (model.conventions.gated ? 3.0 : 2.0) * model.ffn;
  return (width + 512) * (model.encoder_layers * (4 * width + inner) +
                          2.3 * (model.decoder_layers * (8 * width + inner) + model.vocabulary));
}

}  // namespace

// Whole words are learnt sooner than their parts, and make sentences shorter. So a model gets as many as the corpus
// teaches, unless it is narrow.
int32_t subwords_for(int64_t pairs, std::optional<int32_t> width, bool is_student) {
  constexpr int32_t fewest = 5000, most = 32000;
  const int32_t for_unit_of_width = is_student ? student_subwords_for_unit_of_width : 125;
  const double taught = pairs < 10000 ? fewest : 1000 * std::round(0.064 * std::sqrt(static_cast<double>(pairs)));
  return std::clamp(static_cast<int32_t>(std::min<double>(taught, width ? for_unit_of_width * *width : most)), fewest,
                    most);
}

Student fit_student(const model::ModelConfig& teacher, Student largest, const StudentDemands& demands) {
  // Quality falls quickly below 128, so only a speed that was asked for goes there.
  const int32_t least_width = demands.speedup ? least_student_width : 128;
  for (Student student = largest;;) {
    student.subwords =
        demands.subwords.value_or(std::min(student_subwords_for_unit_of_width * student.width, largest.subwords));
    student.speedup = translating_cost(teacher) /
                      translating_cost({student.subwords, student.layers, 1, student.width, 4 * student.width});
    if (student.speedup >= demands.speedup.value_or(usual_speedup)) return student;
    if (student.layers > 2 && (32 * student.layers > student.width || student.width <= least_width)) {
      --student.layers;
    } else if (student.width > least_width) {
      student.width -= student.width > 256 ? 64 : 32;
    } else {
      return student;
    }
  }
}

}  // namespace nmt::train
