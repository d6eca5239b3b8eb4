// Small GPU programs that can each be run with one fault planted, to show that the simulator catches it.
// Usage: planted-faults NAME sound|faulty. A wrong result, or a refused call, is status 1.
#include <cublasLt.h>
#include <mpi.h>
#include <nccl.h>

#include <cstdio>
#include <stdexcept>

#include "device/cuda/reduce.cuh"

namespace nmt::device::cuda {
namespace {

constexpr int count = 64;

void require(bool holds, const char* otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

// out[i] = i, a thread each.
__global__ void number(float* out) { out[threadIdx.x] = static_cast<float>(threadIdx.x); }

// values[i] = values[count - 1 - i], through shared memory. Threads from `waiting` on skip the barrier.
__global__ void reverse(float* values, unsigned waiting) {
  auto* shared = reinterpret_cast<float*>(shared_memory);
  shared[threadIdx.x] = values[threadIdx.x];
  if (threadIdx.x < waiting) __syncthreads();
  values[threadIdx.x] = shared[count - 1 - threadIdx.x];
}

// values[0 .. 7] = values[8 .. 15], with 16-byte accesses.
__global__ void move_pack(float* values) { store_whole(values, load_whole(values + pack_size)); }

struct Rig {
  Stream stream = make_stream(false);
  DeviceBytes memory = allocate_bytes(count * sizeof(float));
  float* values = static_cast<float*>(memory.get());

  template <class Kernel, class... Arguments>
  void start(Kernel kernel, unsigned threads, size_t shared_bytes, Arguments... arguments) const {
    const cudaLaunchConfig_t config{{1}, {threads}, shared_bytes, stream.get()};
    check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch");
  }

  void expect(int index, float value, cudaStream_t reader = nullptr) const {
    void* pinned = nullptr;
    check(cudaHostAlloc(&pinned, sizeof value, 0), "pin");
    const Handle<void*, cudaFreeHost> owner(pinned);
    if (reader == nullptr) reader = stream.get();
    check(cudaMemcpyAsync(pinned, values + index, sizeof value, cudaMemcpyDeviceToHost, reader), "copy");
    const Event copied = make_event();
    record(copied, reader);
    Gpu{}.wait(copied);
    require(*static_cast<float*>(pinned) == value, "wrong result");
  }

  void check_reversal(unsigned waiting, size_t shared_bytes = count * sizeof(float)) const {
    start(number, count, 0, values);
    start(reverse, count, shared_bytes, values, waiting);
    for (int i = 0; i < count; ++i) expect(i, count - 1 - i);
  }
};

void stream_wait(const Rig& rig, bool faulty) {
  const Stream reader = make_stream(false);
  const Event numbered = make_event();
  rig.start(number, count, 0, rig.values);
  record(numbered, rig.stream.get());
  if (!faulty) check(cudaStreamWaitEvent(reader.get(), numbered.get(), 0), "wait");
  rig.expect(5, 5, reader.get());
}

// The product of the 2 x 3 and 3 x 2 matrices that are both the numbers 0 to 5, column by column.
void multiply(const Rig& rig, int64_t leading) {
  cublasLtHandle_t library = nullptr;
  cublasLtMatmulDesc_t operation = nullptr;
  cublasLtMatrixLayout_t a = nullptr, b = nullptr, d = nullptr;
  cublasLtCreate(&library);
  cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  cublasLtMatrixLayoutCreate(&a, CUDA_R_32F, 2, 3, 2);
  cublasLtMatrixLayoutCreate(&b, CUDA_R_32F, 3, 2, leading);
  cublasLtMatrixLayoutCreate(&d, CUDA_R_32F, 2, 2, 2);
  const float one = 1, zero = 0;
  rig.start(number, count, 0, rig.values);
  require(cublasLtMatmul(library, operation, &one, rig.values, a, rig.values, b, &zero, rig.values + 16, d,
                         rig.values + 16, d, nullptr, nullptr, 0, rig.stream.get()) == CUBLAS_STATUS_SUCCESS,
          "cuBLASLt refused");
  rig.expect(19, 1 * 3 + 3 * 4 + 5 * 5);
}

// Each of two ranks sends its numbers 0 to 7 to the other. With `grouped` false, both wait in their sends.
void swap(const Rig& rig, bool short_send, bool grouped, bool own_gpu = true) {
  int level = 0, rank = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  check(cudaSetDevice(own_gpu ? rank : 0), "choose a GPU");
  ncclUniqueId id;
  ncclGetUniqueId(&id);
  MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
  ncclComm_t comm = nullptr;
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  require(ncclCommInitRankConfig(&comm, 2, id, rank, &config) == ncclSuccess, "NCCL refused");
  rig.start(number, count, 0, rig.values);
  if (grouped) ncclGroupStart();
  ncclSend(rig.values, short_send && rank == 1 ? 7 : 8, ncclFloat, 1 - rank, comm, rig.stream.get());
  ncclRecv(rig.values + 8, 8, ncclFloat, 1 - rank, comm, rig.stream.get());
  if (grouped) ncclGroupEnd();
  rig.expect(11, 3);
  ncclCommDestroy(comm);
  MPI_Finalize();
}

// One rank sends its numbers to itself, through a communicator that does not block.
void send_to_self(const Rig& rig, bool awaits_group) {
  ncclUniqueId id;
  ncclGetUniqueId(&id);
  ncclComm_t comm = nullptr;
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  const auto complete = [&](ncclResult_t state) {
    while (state == ncclInProgress) ncclCommGetAsyncError(comm, &state);
  };
  complete(ncclCommInitRankConfig(&comm, 1, id, 0, &config));
  rig.start(number, count, 0, rig.values);
  ncclGroupStart();
  ncclSend(rig.values, 8, ncclFloat, 0, comm, rig.stream.get());
  ncclRecv(rig.values + 8, 8, ncclFloat, 0, comm, rig.stream.get());
  const ncclResult_t state = ncclGroupEnd();
  if (awaits_group) complete(state);
  rig.expect(11, 3);
  ncclCommAbort(comm);
}

// Captures a kernel, and does `meanwhile` before it ends the capture.
void replay(const Rig& rig, const std::function<void()>& meanwhile, bool launches = true) {
  check(cudaStreamBeginCapture(rig.stream.get(), cudaStreamCaptureModeThreadLocal), "capture");
  rig.start(number, count, 0, rig.values);
  meanwhile();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check(cudaStreamEndCapture(rig.stream.get(), &graph), "capture");
  check(cudaGraphInstantiateWithFlags(&executable, graph, 0), "instantiate");
  if (launches) check(cudaGraphLaunch(executable, rig.stream.get()), "launch");
  rig.expect(5, 5);
}

void number_and_check(const Rig& rig, unsigned threads, int index) {
  rig.start(number, threads, 0, rig.values);
  rig.expect(index, static_cast<float>(index));
}

void run_program(const std::string& name, bool faulty) {
  const Rig rig;
  if (name == "barrier") return rig.check_reversal(faulty ? 0 : count);
  if (name == "divergence") return rig.check_reversal(faulty ? count / 2 : count);
  if (name == "shared-overrun") return rig.check_reversal(count, (faulty ? count - 2 : count) * sizeof(float));
  if (name == "shared-limit") return rig.check_reversal(count, (48 << 10) + (faulty ? 1 : 0));
  if (name == "stream-wait") return stream_wait(rig, faulty);
  if (name == "overrun") return number_and_check(rig, faulty ? count + 1 : count, 3);
  if (name == "block-size") return number_and_check(rig, faulty ? 1025 : count, 3);
  if (name == "fresh-memory") return number_and_check(rig, 8, faulty ? 8 : 0);
  if (name == "leading-dimension") return multiply(rig, faulty ? 2 : 3);
  if (name == "long-leading-dimension") return multiply(rig, faulty ? 70 : 3);
  if (name == "counts") return swap(rig, faulty, true);
  if (name == "order") return swap(rig, false, !faulty);
  if (name == "same-gpu") return swap(rig, false, true, !faulty);
  if (name == "unfinished-group") return send_to_self(rig, !faulty);
  if (name == "captured-only")
    return replay(
        rig, [] {}, !faulty);
  void* memory = nullptr;
  if (name == "capture-allocation") return replay(rig, [&] { return faulty ? cudaMalloc(&memory, 4) : cudaSuccess; });
  const Event event = make_event();
  if (name == "capture-query") return replay(rig, [&] { return faulty ? cudaEventQuery(event.get()) : cudaSuccess; });
  number_and_check(rig, count, 3);
  if (name == "host-pointer") return require(!faulty || rig.values[3] == 3, "wrong result");
  require(name == "alignment", "no such program");
  rig.start(move_pack, 1, 0, rig.values + (faulty ? 1 : 4));
  rig.expect(4, 12);
}

}  // namespace
}  // namespace nmt::device::cuda

int main(int argc, char** argv) {
  try {
    nmt::device::cuda::require(argc == 3, "usage: planted-faults NAME sound|faulty");
    nmt::device::cuda::run_program(argv[1], std::string(argv[2]) == "faulty");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "planted-faults: %s\n", error.what());
    return 1;
  }
}
