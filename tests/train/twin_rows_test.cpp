#include "train/update/twin_rows.h"

#include <numeric>

#include "support/devices.h"

using namespace nmt;
using namespace nmt::test;

TEST_CASE("a subword in capitals is the twin of its first other spelling") {
  const tokenizer::Vocabulary vocabulary({"▁the", "▁The", "1", "▁THE", "▁NATO", "SS", "ß", "ss", "Ж", "ж", "<0x41>"});
  std::string found;
  for (const tokenizer::Twins& two : find_twins(vocabulary))
    found.append(vocabulary.token(two.capitals)).append("=").append(vocabulary.token(two.plain)).append(" ");
  CHECK(found == "▁THE=▁the SS=ß Ж=ж ");
}

TEST_CASE("op: twin rows start alike and share their gradients, but for their last columns") {
  constexpr int64_t rows = 7, cols = 40, shared = 32, offset = 64;
  const std::vector<tokenizer::Twins> twins{{.capitals = 5, .plain = 1}, {.capitals = 2, .plain = 6}};
  const std::array<int64_t, rows> twin_of{0, 5, 6, 3, 4, 1, 2};
  const train::TwinRows twin_rows(test_device(), {.rows = rows, .cols = cols, .gradient_offset = offset}, twins);

  Random random(1);
  const Guarded gradients(DType::f32, random_matrix(random, 1, offset + rows * cols));
  const Matrix before = gradients.read();
  std::vector<float> values(rows * cols);
  std::iota(values.begin(), values.end(), 0);
  twin_rows.share_gradients(gradients);
  twin_rows.start_alike(values);

  Matrix expected = before;
  for (int64_t r = 0; r < rows; ++r) {
    for (int64_t c = 0; c < cols; ++c) {
      const int64_t twin = c < shared ? twin_of[r] : r;
      if (twin != r) expected(0, offset + r * cols + c) += before(0, offset + twin * cols + c);
      CHECK(values[r * cols + c] == static_cast<float>(std::min(r, twin) * cols + c));
    }
  }
  check_close(gradients.read(), expected, rounding_of(DType::f32), 0);
}
