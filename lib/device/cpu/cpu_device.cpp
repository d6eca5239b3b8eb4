#include "device/cpu/cpu_device.h"

#include "base/machine.h"
#include "device/codes.h"
#include "device/cpu/gemm/int16_gemm.h"
#include "device/cpu/gemm/multiplier.h"
#include "device/cpu/kernels.h"
#include "device/cpu/lstm_steps.h"
#include "device/cpu/thread_link.h"
#include "device/processor.h"

namespace nmt::device {
namespace {

class CpuDevice : public Device {
 public:
  CpuDevice(int threads, Precision multiplies) : context_(threads), multiplier_(context_, multiplies) {
    traits_.description = fmt::format("CPU ({})", cpu::choose_instruction_set());
    traits_.multiplies = multiplies;
    traits_.lanes = threads;
    traits_.precision = multiplies == Precision::fp32 && this_processor().bf16 ? DType::bf16 : DType::f32;
    traits_.micro_tokens = std::max(2560, 256 * threads);
    traits_.logit_rows = std::max(512, 64 * threads);
  }

  const DeviceTraits& traits() const override { return traits_; }

  int64_t free_bytes() const override { return static_cast<int64_t>(free_memory_bytes()); }

  Memory allocate(int64_t bytes) override { return allocate_pages(bytes); }

  void run(const Op& op) override {
    std::visit(
        [&]<class Kind>(const Kind& typed) {
          if constexpr (std::is_same_v<Kind, Gemm>) {
            multiplier_.run(typed);
          } else if constexpr (std::is_same_v<Kind, ProjectionBackward>) {
            if (typed.incoming.out) multiplier_.run(typed.incoming);
            cpu::run_kernel(context_, typed.bias);
            multiplier_.run(typed.weights);
          } else if constexpr (std::is_same_v<Kind, GemmBatch>) {
            for (int32_t i = 0; i < typed.count; ++i) multiplier_.run(typed.at(i));
          } else if constexpr (std::is_same_v<Kind, LstmSteps> || std::is_same_v<Kind, LstmStepsBackward>) {
            cpu::run_steps(*this, typed);
          } else {
            cpu::run_kernel(context_, op);
          }
        },
        op);
  }

  void run_apart(int count, const Task& job) override {
    if (count == 1 || traits_.lanes == 1) return Device::run_apart(count, job);
    while (std::ssize(lanes_) < traits_.lanes) lanes_.push_back(make_lane());
    context_.team().run(count, [&](int index, int thread) { job(*lanes_[thread], index, thread); });
  }

  std::unique_ptr<Device> make_lane() override { return std::make_unique<CpuDevice>(1, traits_.multiplies); }

  void pack(PackedMatrix& packed, const Tensor& b, bool transposed) override {
    multiplier_.pack(packed, b, transposed);
  }

  void upload(const Tensor& to, const void* from) override { cpu::copy_bytes(context_, to.data, from, to.bytes()); }

  Ticket download(void* to, const Tensor& from) override {
    cpu::copy_bytes(context_, to, from.data, from.bytes());
    return 0;
  }

  void finish(Ticket /*ticket*/) override {}

  std::unique_ptr<Link> connect(Peers& peers) override { return cpu::make_thread_link(peers); }

 private:
  DeviceTraits traits_;
  cpu::Context context_;
  cpu::Multiplier multiplier_;
  std::vector<std::unique_ptr<Device>> lanes_;  // one for each thread
};

}  // namespace

std::unique_ptr<Device> make_cpu_device(int threads, std::optional<Precision> precision) {
  if (precision == Precision::int16 && !cpu::has_int16_gemm())
    fail_usage(precision_unavailable, "int16 needs AVX2, which this processor lacks");
  const Precision chosen = precision.value_or(fastest_wide_type(this_processor()));
  const bool integers = chosen == Precision::int16 || chosen == Precision::int8;
  return std::make_unique<CpuDevice>(threads, integers ? chosen : Precision::fp32);
}

}  // namespace nmt::device
