// The Device of an NVIDIA GPU, and the plug-in's entry points, which choose the GPU and open it.
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "device/codes.h"
#include "device/cuda/fusion.h"
#include "device/cuda/identity.h"
#include "device/cuda/kernels.h"
#include "device/cuda/launch_log.h"
#include "device/cuda/lstm_steps.h"
#include "device/cuda/nccl_link.h"
#include "device/cuda/staging.h"

namespace nmt::device::cuda {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Its first line is the bytes a second that the memory's clock, in kHz and at double rate, and its bus allow.
std::unique_ptr<LaunchLog> open_launch_log(const Gpu& gpu) {
  const std::string path = variable("NMT_CUDA_LAUNCH_LOG");
  if (path.empty()) return nullptr;
  int clock = 0, bus_bits = 0;
  check(cudaDeviceGetAttribute(&clock, cudaDevAttrMemoryClockRate, gpu.index), "read its properties");
  check(cudaDeviceGetAttribute(&bus_bits, cudaDevAttrGlobalMemoryBusWidth, gpu.index), "read its properties");
  auto log = std::make_unique<LaunchLog>(path);
  log->heading(fmt::format("peak {}", int64_t{clock} * 2000 * bus_bits / 8).c_str());
  return log;
}

std::optional<Fusion> demanded_fusion() {
  const std::string name = variable("NMT_CUDA_FUSE");
  const std::optional<Fusion> fusion = fusion_named(name);
  if (!fusion && !name.empty()) fail_usage("NMT_CUDA_FUSE is {}; make it none, relu, bias or both, or unset it", name);
  return fusion;
}

class CudaDevice : public Device {
 public:
  CudaDevice(Gpu gpu, DeviceTraits traits, WarningSink warn)
      : gpu_(std::move(gpu)), traits_(std::move(traits)), warn_(warn), multiplier_(queue_, warn) {
    for (size_t i = 0; i < gpu_.paths_off.size(); ++i) {
      if (!is_ruled_out(static_cast<Path>(i))) traits_.optional_paths.emplace_back(name_of(static_cast<Path>(i)));
    }
    CudaDevice::turn_off({});
  }

  ~CudaDevice() override {
    drain();
    if (verbose_ || queue_.counts().declined_epilogues + queue_.counts().declined_gemms > 0) print_counts("counts");
  }

  const DeviceTraits& traits() const override { return traits_; }

  // Less what the libraries and the backlog take later: kernels are loaded, and NCCL's buffers made, on first use.
  int64_t free_bytes() const override {
    constexpr int64_t reserve = 768 << 20;
    size_t free = 0, total = 0;
    check(cudaMemGetInfo(&free, &total), "read its free memory");
    return std::max<int64_t>(static_cast<int64_t>(free) - reserve, 0);
  }

  Memory allocate(int64_t bytes) override {
    return {allocate_bytes(bytes).release(), [this](void* memory) {
              drain();
              cudaFree(memory);
            }};
  }

  void run(const Op& op) override {
    std::visit(
        [this]<class Kind>(const Kind& typed) {
          if constexpr (std::is_same_v<Kind, Zero>) {
            queue_.backlog().zero(typed.out);
          } else if constexpr (requires { multiplier_.run(typed); }) {
            multiplier_.run(typed);
          } else if constexpr (std::is_same_v<Kind, LstmSteps> || std::is_same_v<Kind, LstmStepsBackward>) {
            cuda::run(queue_, multiplier_, typed);
          } else {
            cuda::run(queue_, typed);
          }
        },
        op);
    // So that a job that is killed has told them too.
    if (verbose_ && std::holds_alternative<JudgeUpdate>(op) && std::has_single_bit(++updates_))
      print_counts(fmt::format("at update {}", updates_));
  }

  void upload(const Tensor& to, const void* from) override { staging_.upload(to, from); }
  Ticket download(void* to, const Tensor& from) override { return staging_.download(to, from); }

  void finish(Ticket ticket) override {
    queue_.flush();
    staging_.finish(ticket);
    if (log_) log_->write_finished();
  }

  std::unique_ptr<Link> connect(Peers& peers) override { return make_nccl_link(gpu_, queue_, peers); }

  // The text names the card, so a run that moves to another kind of card is timed again.
  std::string tune(const TypicalLayer& layer, const std::string& earlier) override {
    const std::string lead = fmt::format("{}, {}, fused gradients: ", gpu_.name, name_of(layer.type));
    std::optional<Fusion> chosen = demanded_fusion_;
    if (!chosen && earlier.starts_with(lead)) chosen = fusion_named(earlier.substr(lead.size()));
    multiplier_.fusion = chosen ? *chosen : fastest_fusion(layer);
    return lead + std::string(fusion_name(multiplier_.fusion));
  }

  void turn_off(std::span<const std::string> paths) override {
    for (size_t i = 0; i < gpu_.paths_off.size(); ++i) {
      const auto path = static_cast<Path>(i);
      gpu_.paths_off[i] = is_ruled_out(path) || std::ranges::count(paths, name_of(path)) > 0;
    }
    queue_.use_graphs(gpu_.takes(Path::graphs), warn_);
    multiplier_.forget_plans();
  }

  std::map<std::string, int64_t> counts() const override { return queue_.counts().by_name(); }

  void begin_range(const char* name) override {
    nvtxRangePushA(name);
    if (log_) log_->heading(name);
  }
  void end_range() override { nvtxRangePop(); }

 private:
  // By the user's variables. The log times each launch by itself.
  bool is_ruled_out(Path path) const {
    const Fusion allowed = demanded_fusion_.value_or(Fusion{});
    return (path == Path::graphs && (variable("NMT_CUDA_GRAPHS") == "0" || log_)) ||
           (path == Path::relu_gradients && !allowed.relu) || (path == Path::bias_gradients && !allowed.bias);
  }

  void print_counts(const std::string& label) const {
    std::string line = fmt::format("GPU {} {}:", gpu_.index, label);
    for (const auto& [name, count] : queue_.counts().by_name()) line += fmt::format(" {}={}", name, count);
    std::fprintf(stderr, "%s\n", line.c_str());
  }

  Fusion fastest_fusion(const TypicalLayer& layer) {
    const Fusion most{layer.masks_relu && gpu_.takes(Path::relu_gradients),
                      layer.biased && gpu_.takes(Path::bias_gradients)};
    Fusion best{false, false};
    if (!most.relu && !most.bias) return best;
    double least = INFINITY;
    for (const Fusion fusion : {best, {true, false}, {false, true}, {true, true}}) {
      if ((fusion.relu && !most.relu) || (fusion.bias && !most.bias)) continue;
      const double seconds = time_fusion(*this, queue_, multiplier_, layer, fusion);
      if (verbose_) {
        const std::string line =
            fmt::format("fusing {}: {:.1f} microseconds a layer", fusion_name(fusion), seconds * 1e6);
        std::fprintf(stderr, "GPU %d %s\n", gpu_.index, line.c_str());
      }
      if (seconds < least) least = seconds, best = fusion;
    }
    return best;
  }

  // cudaFree waits for all streams too, but would go on waiting if the network had failed.
  void drain() noexcept {
    try {
      queue_.drain();
      if (gpu_.drain_link) gpu_.drain_link();
    } catch (const Error&) {
      // A failure of the GPU or the link lasts, so the next call that may throw reports it.
    }
  }

  Gpu gpu_;
  DeviceTraits traits_;
  WarningSink warn_;
  uint64_t updates_ = 0;  // counted only if verbose
  bool verbose_ = variable("NMT_CUDA_VERBOSE") == "1";
  std::optional<Fusion> demanded_fusion_ = demanded_fusion();
  std::unique_ptr<LaunchLog> log_ = open_launch_log(gpu_);
  Queue queue_{gpu_, /*urgent=*/false, log_.get()};
  Multiplier multiplier_;
  Staging staging_{queue_};
};

// A launcher may show each rank only its own GPU. If it has shown them all the same one, NCCL will refuse.
int choose_gpu(const DeviceRequest& request, int count) {
  if (count == 1 && !variable("CUDA_VISIBLE_DEVICES").empty()) return 0;
  if (request.local_ranks > count) {
    fail(gpu_unusable, "this host has {} ranks but {} GPU{}; start one rank for each GPU", request.local_ranks, count,
         count == 1 ? "" : "s");
  }
  return request.local_rank;
}

Device* open_gpu(const DeviceRequest& request, WarningSink warn) {
  int count = 0;
  const cudaError_t counted = cudaGetDeviceCount(&count);
  if (counted == cudaErrorNoDevice) {
    if (!request.kind) return nullptr;
    fail(gpu_unusable, "CUDA finds no GPU that it can use; check nvidia-smi and CUDA_VISIBLE_DEVICES");
  }
  check(counted, "start CUDA");
  const int index = choose_gpu(request, count);
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "read its properties");
  check(cudaSetDevice(index), "start CUDA");

  const int capability = 10 * properties.major + properties.minor;
  cudaFuncAttributes code{};
  const cudaError_t loaded = cudaFuncGetAttributes(&code, sample_kernel());
  if (loaded == cudaErrorNoKernelImageForDevice || loaded == cudaErrorInvalidDeviceFunction) {
    fail(gpu_unusable, "libnmt-cuda.so has no code for the {}; run `make CUDA_ARCHS={}`{}", properties.name, capability,
         capability < 75 ? " with CUDA 12" : "");
  }
  check(loaded, "load the kernels");

  Gpu gpu{.index = index,
          .name = properties.name,
          .code_capability = code.ptxVersion,
          .multiprocessors = properties.multiProcessorCount,
          .shared_limit = static_cast<int>(std::max(properties.sharedMemPerBlock, properties.sharedMemPerBlockOptin))};
  const DType without_bf16 = request.overflows_fp16 ? DType::f32 : DType::f16;
  DeviceTraits traits{.kind = DeviceKind::cuda,
                      .description = fmt::format("GPU {} ({}, sm_{})", index, properties.name, capability),
                      .precision = capability >= 80 ? DType::bf16 : without_bf16,
                      .micro_tokens = 32768,  // an update of `big`, even if its sources are the longer side
                      .logit_rows = 8192,
                      .row_alignment = 64,
                      .lag = 1};
  traits.devices_on_host = count;
  traits.row_step = 128;  // the rows of a GEMM's tile, so the filler adds no tile
  traits.batch_elements = 16 << 20;
  traits.decoding_rows = 6144;  // a step brings 16 bytes of each to the host
  traits.identity = identity_of(properties);
  return new CudaDevice(std::move(gpu), std::move(traits), warn);
}

}  // namespace
}  // namespace nmt::device::cuda

const char* nmt::device::nmt_cuda_interface() { return NMT_DEVICE_INTERFACE; }

nmt::device::Device* nmt::device::nmt_cuda_open(const DeviceRequest& request, WarningSink warn) {
  return cuda::open_gpu(request, warn);
}
