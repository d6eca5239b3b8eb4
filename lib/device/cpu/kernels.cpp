#include "device/cpu/kernels.h"

#define HWY_TARGET_INCLUDE "device/cpu/kernels.cpp"
#include "device/cpu/targets.h"

#include "base/error.h"
#include "device/cpu/kernels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nmt::device::cpu::HWY_NAMESPACE {

const char* target_name() { return HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET); }

void run_kernel(Context& context, const Op& op) {
  using MadeOfGemms = std::variant<Gemm, GemmBatch, ProjectionBackward, LstmSteps, LstmStepsBackward>;
  const auto run_typed = [&]<class Kind>(const Kind& typed) {
    if constexpr (std::is_constructible_v<MadeOfGemms, Kind>) {
      fail("internal error: a GEMM was given to the other kernels");
    } else {
      run(context, typed);
    }
  };
  std::visit(run_typed, op);
}

}  // namespace nmt::device::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nmt::device::cpu {

HWY_EXPORT(target_name);
HWY_EXPORT(convert);
HWY_EXPORT(add_to);
HWY_EXPORT(run_kernel);

const char* choose_instruction_set() {
  const char* const variable = std::getenv("NMT_MAX_ISA");
  const std::string_view most = variable == nullptr ? "" : variable;
  if (most == "avx2") hwy::DisableTargets(HWY_AVX3);
  if (most == "portable") hwy::DisableTargets(HWY_AVX3 | HWY_AVX2);
  return HWY_DYNAMIC_DISPATCH(target_name)();
}

void convert(const Tensor& out, const Tensor& in) { HWY_DYNAMIC_DISPATCH(convert)(out, in); }
void add_to(const Tensor& out, const Tensor& in) { HWY_DYNAMIC_DISPATCH(add_to)(out, in); }
void run_kernel(Context& context, const Op& op) { HWY_DYNAMIC_DISPATCH(run_kernel)(context, op); }

}  // namespace nmt::device::cpu
#endif
