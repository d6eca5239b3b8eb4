// Stands in for the folder bytes/ on processors that can have no AVX2, where nothing makes a ByteMatrix.
#include "base/error.h"
#include "device/cpu/bytes/byte_matrix.h"

namespace nmt::device {
namespace {

[[noreturn]] void refuse() { fail("internal error: multiplying stored bytes needs AVX2"); }

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): as it is declared.
std::shared_ptr<const ByteMatrix> make_byte_matrix(ByteRows /*rows*/) { refuse(); }
const ByteRows& cpu::rows_of(const ByteMatrix& /*matrix*/) { refuse(); }
void cpu::multiply_bytes(Context& /*context*/, const Gemm& /*op*/, const ByteMatrix& /*matrix*/) { refuse(); }

}  // namespace nmt::device
