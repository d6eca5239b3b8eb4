#include "device/open_device.h"

#include <cstdlib>
#include <filesystem>

#include "support/helpers.h"

using namespace nmt;
using namespace nmt::device;
using namespace nmt::test;

namespace {

// The variables that open_device() heeds, and that the op tests of a GPU need left as they are.
bool gpu_is_chosen() {
  return std::getenv("NMT_CUDA_PLUGIN") != nullptr || std::getenv("CUDA_VISIBLE_DEVICES") != nullptr;
}

}  // namespace

TEST_CASE("auto takes the CPU only on a host without a GPU" * doctest::skip(gpu_is_chosen())) {
  const TempFolder root;
  std::filesystem::create_directory(root.path("dev"));
  root.write("dev/nvidiactl", "");
  CHECK(open_device({.root = root.path()})->traits().kind == DeviceKind::cpu);
  CHECK_FAILS_WITH(open_device({.kind = DeviceKind::cuda, .root = root.path()}), "no NVIDIA GPU");

  // No plug-in lies beside the unit tests.
  root.write("dev/nvidia3", "");
  CHECK(open_device({.root = root.path()})->traits().kind == DeviceKind::cpu);
  CHECK_FAILS_WITH(open_device({.kind = DeviceKind::cuda, .root = root.path()}), "libnmt-cuda.so was not built");
  CHECK(open_device({.kind = DeviceKind::cpu, .root = root.path()})->traits().kind == DeviceKind::cpu);

  setenv("CUDA_VISIBLE_DEVICES", "", 1);
  CHECK(open_device({.root = root.path()})->traits().kind == DeviceKind::cpu);
  unsetenv("CUDA_VISIBLE_DEVICES");
}
