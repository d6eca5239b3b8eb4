// The order of a device's work, which a back end that runs late, or puts work off, must still keep.
#include <cstring>
#include <numeric>

#include "support/devices.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

namespace {

// One rank, whose sends are its own receives.
struct Alone : Peers {
  int rank() const override { return 0; }
  int size() const override { return 1; }
  void await(Label /*label*/) override {}
  void advance(const std::atomic<bool>& /*enough*/) override {}
  void start(Label /*label*/, std::span<const Transfer> transfers) override {
    if (!transfers.empty()) std::memcpy(transfers[1].data, transfers[0].data, transfers[0].bytes);
  }
  void set_urgent(bool /*urgent*/) override {}
};

}  // namespace

TEST_CASE("op: uploads and downloads keep their order and their bytes, however many are under way") {
  constexpr int32_t words = 1'300'001, rounds = 5;
  const DeviceBuffer buffer = test_device().buffer(DType::i32, 1, words);
  std::vector<int32_t> sent(words);
  std::vector<std::vector<int32_t>> received(rounds, sent);
  Ticket last = 0;
  for (int32_t round = 0; round < rounds; ++round) {
    std::iota(sent.begin(), sent.end(), round);
    test_device().upload(buffer, sent.data());
    last = test_device().download(received[round].data(), buffer);
  }
  test_device().finish(last);
  for (int32_t round = 0; round < rounds; ++round) {
    std::iota(sent.begin(), sent.end(), round);
    CHECK((received[round] == sent));
  }
}

TEST_CASE("op: a cleared buffer gathers sums in some parts, and stays zero in the others") {
  const Guarded flat(DType::f32, Matrix(1, 64 * 150, 9)), ones(DType::f32, Matrix(3, 8, 1));
  Matrix expected(1, flat.cols);
  test_device().run(BiasBackward{flat.view(0, 1, 8), ones});
  test_device().run(Zero{flat});
  for (int round = 0; round < 2; ++round) {
    test_device().run(Gemm{.out = flat.view(64, 8, 8), .a = ones, .b = ones, .transpose_a = true, .accumulate = true});
    for (int64_t i = 64; i < 128; ++i) expected(0, i) += 3;
    for (int64_t first = 64; first < flat.cols; first += 64) {
      test_device().run(BiasBackward{flat.view(first, 1, 8), ones});
      for (int64_t i = first; i < first + 8; ++i) expected(0, i) += 3;
    }
  }
  check_close(flat.read(), expected, 0, 0);
}

TEST_CASE("link: its work follows the device's, and the device waits for it") {
  constexpr int64_t cols = 3001;
  const Guarded ones(DType::f32, Matrix(2, cols, 1)), gradient(DType::f32, Matrix(1, cols));
  const Guarded wire(DType::bf16, 1, cols), parts(DType::bf16, Matrix(2, cols, 5)), total(DType::f32, 1, cols);
  Alone alone;
  const auto link = test_device().connect(alone);
  for (int round = 1; round <= 3; ++round) {
    test_device().run(BiasBackward{gradient, ones});
    link->follow_device();
    link->run(Copy{wire, gradient});
    const std::vector<Transfer> transfers{{Transfer::Way::send, 0, wire.data, wire.bytes()},
                                          {Transfer::Way::receive, 0, parts.data, wire.bytes()}};
    link->start(1, transfers);
    link->await(1);
    link->run(SumRows{total, parts});
    link->hold_device_until(link->mark());
    check_close(total.read(), Matrix(1, cols, 2 * round + 5), 0, 0);
  }
  CHECK(link->held_seconds() >= 0);
}

TEST_CASE("op: a run of ops that comes again takes its own sizes and numbers, however far the host is ahead") {
  constexpr int64_t rounds = 6, cols = 700, steps = 4;
  const Guarded ones(DType::f32, Matrix(1, cols, 1)), zeros(DType::f32, Matrix(1, cols)), values(DType::f32, 1, cols);
  const Guarded square(DType::f32, Matrix(8, 8)), a(DType::f32, Matrix(8, 8, 1));
  std::vector<std::vector<float>> found(rounds, std::vector<float>(cols));
  const int64_t replayed = test_device().counts()["replayed"];
  Ticket last = 0;
  for (int64_t round = 0; round < rounds; ++round) {
    const auto own = [round](const Tensor& row) { return row.col_range(0, 100 * (round + 1)); };
    test_device().run(Copy{values, ones});
    for (int64_t step = 0; step < steps; ++step) {
      test_device().run(Difference{own(values), own(values), own(zeros), static_cast<float>(round)});
      test_device().run(Gemm{.out = square, .a = a, .b = a, .accumulate = true});
    }
    last = test_device().download(found[round].data(), values);
  }
  test_device().finish(last);
  for (int64_t round = 0; round < rounds; ++round) {
    std::vector<float> expected(cols, 1);
    std::fill_n(expected.begin(), 100 * (round + 1), static_cast<float>(round * round * round * round));
    CHECK((found[round] == expected));
  }
  check_close(square.read(), Matrix(8, 8, 8 * steps * rounds), 0, 0);
  if (test_device().traits().kind == DeviceKind::cuda) CHECK(test_device().counts()["replayed"] > replayed);
}
