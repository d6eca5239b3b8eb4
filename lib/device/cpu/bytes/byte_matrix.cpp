#include "device/cpu/bytes/byte_matrix.h"

#include <mutex>

#include "device/cpu/bytes/dense_product.h"
#include "device/cpu/bytes/likely_tokens.h"
#include "device/cpu/bytes/sparse_product.h"

namespace nmt::device {
namespace {

// Another form of a matrix, which is made when it is first needed.
template <class Form>
class Lazy {
 public:
  const Form& of(const ByteRows& rows) const {
    std::call_once(is_made_, [&] { form_ = std::make_unique<Form>(rows); });
    return *form_;
  }

 private:
  mutable std::once_flag is_made_;
  mutable std::unique_ptr<Form> form_;
};

}  // namespace

struct ByteMatrix {
  ByteRows rows;
  Lazy<cpu::ByteColumns> columns;
  Lazy<cpu::LikelyTokens> likely;
};

std::shared_ptr<const ByteMatrix> make_byte_matrix(ByteRows rows) {
  const auto matrix = std::make_shared<ByteMatrix>();
  matrix->rows = std::move(rows);
  return matrix;
}

namespace cpu {
namespace {

using Rows = std::vector<Product::Row>;

// Many rows are shared out among the threads. With few, each thread reads its own part of the weights.
void multiply_rows(Context& context, const Product& whole, const Rows& rows, const ByteMatrix& matrix) {
  constexpr int64_t least_rows_each = 32, least_work_each = 64 << 10;
  const int64_t count = std::ssize(rows), strips = divide_up(whole.end, Product::column_step);
  const int64_t threads =
      std::clamp<int64_t>(count * whole.end * whole.b.cols / least_work_each, 1, context.team().size());
  const int64_t down = std::clamp<int64_t>(count / least_rows_each, 1, threads),
                across = std::min(threads / down, strips);
  context.for_tasks(down * across, [&](int64_t task, Scratch& scratch) {
    const int64_t y = task / across, x = task % across;
    Product part = whole;
    part.first = strips * x / across * Product::column_step;
    part.end = std::min(strips * (x + 1) / across * Product::column_step, whole.end);
    Rows dense, sparse;
    for (int64_t r = count * y / down; r < count * (y + 1) / down; ++r)
      (is_sparse(rows[r].in, whole.b.cols) ? sparse : dense).push_back(rows[r]);
    if (!sparse.empty()) matrix.columns.of(matrix.rows).multiply(part, sparse, scratch);
    multiply_densely(part, dense, scratch);
  });
}

// Returns the rows for which the estimates were of no use.
Rows multiply_likely(Context& context, const Product& product, Rows rows, const LikelyTokens& likely) {
  const int64_t count = std::ssize(rows),
                each = std::min(SignIndex::most_rows, divide_up(count, context.team().size()));
  context.for_tasks(divide_up(count, each), [&](int64_t task, Scratch& scratch) {
    const std::span<Product::Row> own = std::span(rows).subspan(task * each, std::min(each, count - task * each));
    likely.multiply(product, own, scratch);
  });
  std::erase_if(rows, [](const Product::Row& row) { return row.out == nullptr; });
  return rows;
}

}  // namespace

const ByteRows& rows_of(const ByteMatrix& matrix) { return matrix.rows; }

void multiply_bytes(Context& context, const Gemm& op, const ByteMatrix& matrix) {
  constexpr int64_t least_estimated = 2048;  // tokens
  const Product product{matrix.rows, op.bias.row<float>(0), op.relu, 0, op.out.cols};
  Rows rows;
  for (int64_t r = 0; r < op.out.rows; ++r) rows.push_back({op.a.row<float>(r), op.out.row<float>(r)});
  if (op.only_largest && op.out.cols >= least_estimated && op.a.cols <= SignIndex::most_cols)
    rows = multiply_likely(context, product, std::move(rows), matrix.likely.of(matrix.rows));
  context.for_tasks(op.wanted.empty() ? 0 : 1, [&](int64_t /*task*/, Scratch& scratch) {
    for (const auto& [r, id] : op.wanted) score_token(product, {op.a.row<float>(r), op.out.row<float>(r)}, id, scratch);
  });
  if (rows.empty()) return;
  multiply_rows(context, product, rows, matrix);
  if (op.a_holds != Operand::output_states) return;
  context.for_tasks(std::ssize(rows), [&](int64_t r, Scratch& scratch) { rescore_likely(product, rows[r], scratch); });
}

}  // namespace cpu
}  // namespace nmt::device
