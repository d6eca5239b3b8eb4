#include "support/devices.h"

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <string>

#include "device/half.h"
#include "device/open_device.h"

namespace nmt::test {
namespace {

constexpr int64_t guard = 128;
constexpr unsigned char guard_byte = 0xFF;  // NaN in every number type, and -1 as an index

template <class T>
T get(const unsigned char* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

void encode(unsigned char* at, DType type, double value) {
  const auto put = [at](auto typed) { std::memcpy(at, &typed, sizeof typed); };
  if (type == DType::f32) put(static_cast<float>(value));
  if (type == DType::bf16) put(device::to_bf16(static_cast<float>(value)));
  if (type == DType::f16) put(device::to_f16(static_cast<float>(value)));
  if (type == DType::i32) put(static_cast<int32_t>(value));
}

double decode(const unsigned char* at, DType type) {
  if (type == DType::i32) return get<int32_t>(at);
  return type == DType::f32    ? get<float>(at)
         : type == DType::bf16 ? device::widen(get<device::Bf16>(at))
                               : device::widen(get<device::F16>(at));
}

}  // namespace

device::Device& test_device() {
  const char* kind = std::getenv("NMT_TEST_DEVICE");
  static const auto opened =
      device::open_device({.kind = value_named<device::DeviceKind>(kind != nullptr ? kind : "cpu"), .threads = 3});
  return *opened;
}

void for_each_type(const std::function<void(DType)>& check) {
  for (const DType type : {DType::f32, DType::bf16, DType::f16}) {
    INFO(std::string(name_of(type)));
    check(type);
  }
}

double rounding_of(DType type) { return type == DType::bf16 ? 0x1p-8 : type == DType::f16 ? 0x1p-11 : 0x1p-20; }

Matrix random_matrix(Random& random, int64_t rows, int64_t cols, double spread) {
  Matrix matrix(rows, cols);
  for (double& value : matrix.values) value = random.uniform(-spread, spread);
  return matrix;
}

Guarded::Guarded(DType type, const Matrix& values, int64_t gap)
    : whole_(test_device().buffer(type, 1, 2 * guard + values.rows * (values.cols + gap))) {
  static_cast<Tensor&>(*this) = whole_.view(guard, values.rows, values.cols + gap).col_range(0, values.cols);
  std::vector<unsigned char> bytes(whole_.bytes(), guard_byte);
  for (int64_t i = 0; i < size(); ++i) {
    const double value = values.values[i];
    if (!std::isnan(value)) encode(&bytes[(guard + i / cols * stride + i % cols) * device::size_of(type)], type, value);
  }
  test_device().upload(whole_, bytes.data());
}

Guarded::Guarded(DType type, int64_t rows, int64_t cols, int64_t gap) : Guarded(type, Matrix(rows, cols, NAN), gap) {}

Matrix Guarded::read() const {
  std::vector<unsigned char> bytes(whole_.bytes());
  test_device().download_now(bytes.data(), whole_);
  Matrix values(rows, cols);
  for (int64_t i = 0; i < size(); ++i) {
    unsigned char* at = &bytes[(guard + i / cols * stride + i % cols) * device::size_of(type)];
    values.values[i] = decode(at, type);
    std::memset(at, guard_byte, device::size_of(type));
  }
  const bool guards_intact = bytes == std::vector<unsigned char>(bytes.size(), guard_byte);
  CHECK(guards_intact);
  return values;
}

Guarded guarded_list(const std::vector<int32_t>& values, int64_t cols) {
  Matrix matrix(std::ssize(values) / cols, cols);
  matrix.values.assign(values.begin(), values.end());
  return {DType::i32, matrix};
}

device::DeviceBuffer put_state(const device::StepState& state) {
  device::DeviceBuffer buffer = test_device().buffer(DType::i32, 1, sizeof state / 4);
  test_device().upload(buffer, &state);
  return buffer;
}

void check_close(const Matrix& found, const Matrix& expected, double rounding, double slack) {
  REQUIRE(found.rows == expected.rows);
  REQUIRE(found.cols == expected.cols);
  for (size_t i = 0; i < found.values.size(); ++i) {
    const double value = found.values[i], wanted = expected.values[i];
    if (value == wanted || std::abs(value - wanted) <= rounding * std::abs(wanted) + slack) continue;
    FAIL_CHECK("row " << i / found.cols << ", column " << i % found.cols << " of " << found.rows << " x " << found.cols
                      << " is " << value << ", not " << wanted);
    return;
  }
}

}  // namespace nmt::test
