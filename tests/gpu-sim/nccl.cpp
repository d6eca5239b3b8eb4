// Simulated NCCL, after its manual: sends and receives, alone or in groups, carried by MPI when their stream runs.
// A send ends only once it is received. A communicator has one rank, or all those of MPI in their order.
// One that does not block stays in progress for a few looks at its state, and only then puts a group into its stream.
#include <mpi.h>
#include <nccl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "gpu-sim/sim.h"

using namespace nmt::sim;
using namespace std::chrono_literals;

namespace {

constexpr int greeting_tag = 30000, first_data_tag = 30001;  // and one more for each data type

struct Status {
  ncclResult_t error = ncclSuccess;
  bool aborted = false;
  int groups = 0;
};

struct Call {
  bool is_send;
  unsigned char* data;
  size_t bytes;
  ncclDataType_t type;
  int peer;
  std::vector<unsigned char> sent;  // MPI reads it at any time, and device memory is mostly closed
  MPI_Request request = MPI_REQUEST_NULL;
  bool done = false;
};

}  // namespace

struct ncclComm {
  int rank, size;
  std::shared_ptr<Status> status = std::make_shared<Status>();
  cudaStream_t stream = nullptr;
  uint64_t last_work = 0;
  bool blocking = true, finalized = false;
  int looks_left = 0;
  std::function<ncclResult_t()> unfinished;  // the rest of the last call
  // A GPU goes on while its host waits for something else, and other ranks may depend on that.
  std::jthread progress{[this](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(1ms)) {
      const auto held = lock();
      if (size > 1 && stream != nullptr && seconds_since_host_called() > 0.02) advance(stream, last_work);
    }
  }};
};

namespace {

[[noreturn]] void mismatch(const std::string& what) { fault("NCCL calls do not match: " + what); }

class Group {
 public:
  Group(const ncclComm& comm, std::vector<Call> calls)
      : rank_(comm.rank), status_(comm.status), calls_(std::move(calls)) {}

  bool proceed() {
    if (status_->aborted) return true;
    if (!started_) start();
    if (status_->error != ncclSuccess) return false;
    std::vector<int> silent;  // messages from one peer are taken in order
    for (Call& call : calls_) {
      if (call.done || call.peer == rank_) continue;
      if (call.is_send) {
        int ended = 0;
        MPI_Test(&call.request, &ended, MPI_STATUS_IGNORE);
        call.done = ended != 0;
      } else if (std::count(silent.begin(), silent.end(), call.peer) == 0 && !receive(call)) {
        silent.push_back(call.peer);
      }
    }
    const auto open = std::find_if(calls_.begin(), calls_.end(), [](const Call& call) { return !call.done; });
    if (open == calls_.end()) return true;
    if (open->peer == rank_ || std::chrono::steady_clock::now() > deadline_) {
      mismatch("rank " + std::to_string(open->peer) + " never answers rank " + std::to_string(rank_));
    }
    return false;
  }

 private:
  void start() {
    started_ = true;
    deadline_ = std::chrono::steady_clock::now() + std::chrono::seconds(settings().patience_seconds);
    if (++status_->groups > settings().network_groups) status_->error = ncclRemoteError;
    for (Call& call : calls_) {
      if (!call.is_send || status_->error != ncclSuccess) continue;
      require_device_memory(call.data, call.bytes, "NCCL");
      call.sent.assign(call.data, call.data + call.bytes);
      if (call.peer != rank_) {
        MPI_Issend(call.sent.data(), static_cast<int>(call.bytes), MPI_BYTE, call.peer,
                   first_data_tag + static_cast<int>(call.type), MPI_COMM_WORLD, &call.request);
        continue;
      }
      const auto own = std::find_if(calls_.begin(), calls_.end(), [&](const Call& other) {
        return !other.is_send && !other.done && other.peer == rank_;
      });
      if (own != calls_.end()) deliver(*own, call.sent, call.type), call.done = true;
    }
  }

  static bool receive(Call& call) {
    for (int type = 0; type < ncclNumTypes; ++type) {
      int arrived = 0, bytes = 0;
      MPI_Message message = nullptr;
      MPI_Status envelope;
      MPI_Improbe(call.peer, first_data_tag + type, MPI_COMM_WORLD, &arrived, &message, &envelope);
      if (arrived == 0) continue;
      MPI_Get_count(&envelope, MPI_BYTE, &bytes);
      std::vector<unsigned char> received(bytes);
      MPI_Mrecv(received.data(), bytes, MPI_BYTE, &message, MPI_STATUS_IGNORE);
      deliver(call, received, type);
      break;
    }
    return call.done;
  }

  static void deliver(Call& call, const std::vector<unsigned char>& bytes, int type) {
    if (type != call.type) mismatch("the types differ");
    if (bytes.size() != call.bytes) {
      mismatch(std::to_string(bytes.size()) + " bytes were sent, and " + std::to_string(call.bytes) + " expected");
    }
    require_device_memory(call.data, call.bytes, "NCCL");
    std::memcpy(call.data, bytes.data(), call.bytes);
    call.done = true;
  }

  int rank_;
  std::shared_ptr<Status> status_;
  std::vector<Call> calls_;
  bool started_ = false;
  std::chrono::steady_clock::time_point deadline_;
};

ncclResult_t finish_call(ncclComm& comm, std::function<ncclResult_t()> rest) {
  if (comm.blocking) return rest();
  comm.unfinished = std::move(rest);
  comm.looks_left = 3;
  return ncclInProgress;
}

// Every rank tells every other its id and its GPU.
ncclResult_t meet_ranks(int size, const ncclUniqueId& id, int rank) {
  struct Greeting {
    ncclUniqueId id;
    char host[256];
    int device;
  } own{id, {}, current_device()}, other{};
  gethostname(own.host, sizeof own.host - 1);
  if (size > 1) {
    int world_rank = 0, world_size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    if (rank != world_rank || size != world_size) fault("a communicator unlike MPI's is not simulated");
  }
  bool shared = false;
  for (int step = 1; step < size; ++step) {
    MPI_Sendrecv(&own, sizeof own, MPI_BYTE, (rank + step) % size, greeting_tag, &other, sizeof other, MPI_BYTE,
                 (rank + size - step) % size, greeting_tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (std::memcmp(&own.id, &other.id, sizeof id) != 0) mismatch("the ranks have different ids");
    shared = shared || (own.device == other.device && std::strcmp(own.host, other.host) == 0);
  }
  return shared ? ncclInvalidUsage : ncclSuccess;
}

struct OpenGroup {
  int depth = 0;
  ncclComm_t comm = nullptr;
  cudaStream_t stream = nullptr;
  std::vector<Call> calls;
};
thread_local OpenGroup open_group;
std::atomic<bool> is_network_used = false;

ncclResult_t add_call(bool is_send, const void* data, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  if (comm == nullptr || peer < 0 || peer >= comm->size || type >= ncclNumTypes) return ncclInvalidArgument;
  if (comm->unfinished || comm->finalized) return ncclInvalidArgument;
  if (!open_group.calls.empty() && (open_group.comm != comm || open_group.stream != stream)) {
    fault("a group with several communicators or streams is not simulated");
  }
  const size_t element = type == ncclInt64 || type == ncclUint64 || type == ncclFloat64   ? 8
                         : type == ncclInt32 || type == ncclUint32 || type == ncclFloat32 ? 4
                         : type == ncclFloat16 || type == ncclBfloat16                    ? 2
                                                                                          : 1;
  if (peer != comm->rank) is_network_used = true;
  ncclGroupStart();
  open_group.comm = comm;
  open_group.stream = stream;
  open_group.calls.push_back(
      {is_send, static_cast<unsigned char*>(const_cast<void*>(data)), count * element, type, peer});
  return ncclGroupEnd();
}

}  // namespace

bool nmt::sim::has_used_network() { return is_network_used; }

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

const char* ncclGetErrorString(ncclResult_t result) {
  switch (result) {
    case ncclSuccess: return "no error";
    case ncclInvalidArgument: return "invalid argument";
    case ncclInvalidUsage: return "invalid usage";
    case ncclRemoteError: return "a remote process exited, or the network failed";
    default: return "internal error";
  }
}

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
  *id = {};
  std::snprintf(id->internal, sizeof id->internal, "gpu-sim %d", getpid());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* comm, int size, ncclUniqueId id, int rank, ncclConfig_t* config) {
  if (rank < 0 || rank >= size || std::strncmp(id.internal, "gpu-sim", 7) != 0) return ncclInvalidArgument;
  if (config->size != sizeof *config || config->magic != 0xcafebeef) return ncclInvalidArgument;
  *comm = new ncclComm{rank, size};
  (*comm)->blocking = config->blocking != 0;
  return finish_call(**comm, [=] { return meet_ranks(size, id, rank); });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* error) {
  const auto held = lock();
  if (comm == nullptr) return ncclInvalidArgument;
  if (comm->unfinished && --comm->looks_left <= 0) {
    const ncclResult_t result = comm->unfinished();
    if (result != ncclInProgress) comm->unfinished = nullptr;
    if (result != ncclInProgress && result != ncclSuccess) comm->status->error = result;
  }
  *error = comm->unfinished && comm->status->error == ncclSuccess ? ncclInProgress : comm->status->error;
  return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  const auto held = lock();
  if (comm->unfinished || std::exchange(comm->finalized, true)) return ncclInvalidArgument;
  if (comm->blocking) fault("finalizing a communicator that blocks is not simulated");
  return finish_call(*comm, [comm] {
    return comm->stream == nullptr || advance(comm->stream, comm->last_work) ? ncclSuccess : ncclInProgress;
  });
}

// It waits for the communicator's work, which after a network failure is for ever.
ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  if (comm->unfinished) return ncclInvalidArgument;
  for (auto held = lock(); comm->stream != nullptr && !advance(comm->stream, comm->last_work);) {
    if (comm->status->error != ncclSuccess) fault("a failed communicator was destroyed, where it must be aborted");
  }
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  {
    const auto held = lock();
    comm->status->aborted = true;
  }
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclGroupStart() {
  ++open_group.depth;
  return ncclSuccess;
}

ncclResult_t ncclGroupEnd() {
  if (open_group.depth == 0) return ncclInvalidUsage;
  if (--open_group.depth > 0 || open_group.calls.empty()) return ncclSuccess;
  const auto held = lock();
  ncclComm& comm = *open_group.comm;
  if (is_capturing(open_group.stream)) fault("NCCL in a capture is not simulated");
  const auto group = std::make_shared<Group>(comm, std::exchange(open_group.calls, {}));
  return finish_call(comm, [&comm, group, stream = open_group.stream] {
    enqueue(stream, [group] { return group->proceed(); });
    comm.stream = stream;
    comm.last_work = queued_so_far(stream);
    return ncclSuccess;
  });
}

ncclResult_t ncclSend(const void* data, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream) {
  return add_call(true, data, count, type, peer, comm, stream);
}

ncclResult_t ncclRecv(void* data, size_t count, ncclDataType_t type, int peer, ncclComm_t comm, cudaStream_t stream) {
  return add_call(false, data, count, type, peer, comm, stream);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
