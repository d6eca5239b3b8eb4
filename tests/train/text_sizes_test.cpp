#include "train/plan/text_sizes.h"

#include "support/helpers.h"

using namespace nmt;
using namespace nmt::train;

namespace {

model::ModelConfig teacher(int32_t width, int32_t layers, int32_t subwords) {
  return {subwords, layers, layers, width, 4 * width};
}

}  // namespace

TEST_CASE("subwords grow with the root of the corpus, within what the model's width can use") {
  CHECK(subwords_for(1, {}) == 5000);
  CHECK(subwords_for(9999, 1024) == 5000);
  CHECK(subwords_for(62'500, {}) == 16000);
  CHECK(subwords_for(1'000'000'000'000'000, {}) == 32000);
  CHECK(subwords_for(1'000'000, 64) == 8000);
  CHECK(subwords_for(1'000'000, 16) == 5000);
  CHECK(subwords_for(1'000'000, 256, /*is_student=*/true) == 8192);
}

TEST_CASE("a student shrinks until it is fast enough for its teacher, and no further") {
  // With one layer on each side, the teacher has the student's own shape.
  CHECK(fit_student(teacher(256, 1, 8192), {256, 1, 32000}, {.speedup = 1}).speedup == 1);
  const Student whole = fit_student(teacher(1024, 12, 256000), {192, 4, 5000}, {});
  CHECK((whole.width == 192 && whole.layers == 4 && whole.subwords == 5000));
  // A longer limit starts it from a larger model, which must not end in a smaller one.
  CHECK(fit_student(teacher(512, 6, 32000), {128, 4, 11000}, {}).speedup ==
        fit_student(teacher(512, 6, 32000), {192, 4, 11000}, {}).speedup);
  int32_t last = 1024;
  for (const double wanted : {1, 3, 8, 20}) {
    const Student student = fit_student(teacher(512, 6, 32000), {1024, 10, 32000}, {.speedup = wanted});
    CHECK(student.width < last);
    last = student.width;
    CHECK(student.subwords == 32 * student.width);
    CHECK((student.speedup >= wanted && student.speedup < 2 * wanted));
  }
}

TEST_CASE("only a speed that is asked for takes a student below a width of 128") {
  const Student usual = fit_student(teacher(128, 4, 8000), {256, 5, 8000}, {});
  CHECK((usual.width == 128 && usual.layers == 2 && usual.subwords == 4096 && usual.speedup < 15));
  const Student least = fit_student(teacher(128, 4, 8000), {256, 5, 8000}, {15, 7000});
  CHECK((least.width == 64 && least.layers == 2 && least.subwords == 7000));
}
