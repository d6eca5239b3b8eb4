#include "device/processor.h"

#include <oneapi/dnnl/dnnl.h>

#include "device/cpu/kernels.h"

namespace nmt::device {

Processor this_processor() {
  const std::string_view instructions = cpu::choose_instruction_set();
  Processor processor{.avx2 = instructions.starts_with("AVX"), .avx512 = instructions == "AVX-512"};
#if defined(__x86_64__)
  // Each set's value includes the bits of the sets that it extends.
  const auto has = [](unsigned needed) { return (dnnl_get_effective_cpu_isa() & needed) == needed; };
  processor.vnni = processor.avx512 && has(dnnl_cpu_isa_avx512_core_vnni);
  processor.bf16 = has(dnnl_cpu_isa_avx512_core_bf16);
  processor.amx = has(dnnl_cpu_isa_avx512_core_amx);
#endif
  return processor;
}

}  // namespace nmt::device
