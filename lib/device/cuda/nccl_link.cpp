#include "device/cuda/nccl_link.h"

#include <dlfcn.h>
#include <nccl.h>

#include <array>
#include <chrono>
#include <deque>
#include <exception>
#include <thread>
#include <utility>

#include "base/error.h"
#include "device/cuda/kernels.h"

namespace nmt::device::cuda {
namespace {

// NCCL is loaded when a second rank needs it, so one GPU works without it.
struct Nccl {
  void* library = dlopen(NMT_NCCL_LIBRARY, RTLD_NOW | RTLD_LOCAL);

  void* find(const char* name) const {
    void* function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr) fail("cannot load NCCL: {}; install libnccl2, or add it to LD_LIBRARY_PATH", dlerror());
    return function;
  }

#define NMT_NCCL_FUNCTION(name) decltype(&::name) name = reinterpret_cast<decltype(&::name)>(find(#name))  // NOLINT
  NMT_NCCL_FUNCTION(ncclGetUniqueId);
  NMT_NCCL_FUNCTION(ncclCommInitRankConfig);
  NMT_NCCL_FUNCTION(ncclCommFinalize);
  NMT_NCCL_FUNCTION(ncclCommDestroy);
  NMT_NCCL_FUNCTION(ncclCommAbort);
  NMT_NCCL_FUNCTION(ncclCommGetAsyncError);
  NMT_NCCL_FUNCTION(ncclGetErrorString);
  NMT_NCCL_FUNCTION(ncclGroupStart);
  NMT_NCCL_FUNCTION(ncclGroupEnd);
  NMT_NCCL_FUNCTION(ncclSend);
  NMT_NCCL_FUNCTION(ncclRecv);
#undef NMT_NCCL_FUNCTION
};

class NcclLink : public Link {
 public:
  NcclLink(Gpu& gpu, Queue& compute, Peers& peers)
      : gpu_(gpu), compute_(compute), queue_(gpu, /*urgent=*/true, nullptr) {
    ncclUniqueId id{};
    std::vector<Transfer> transfers;
    if (peers.rank() == 0) {
      require(nccl_.ncclGetUniqueId(&id), "start");
      for (int peer = 1; peer < peers.size(); ++peer) transfers.push_back({Transfer::Way::send, peer, &id, sizeof id});
    } else {
      transfers.push_back({Transfer::Way::receive, 0, &id, sizeof id});
    }
    peers.exchange(transfers);
    // A blocking communicator would wait for a dead rank inside its calls, where no failure can be seen.
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    complete(nccl_.ncclCommInitRankConfig(&communicator_, peers.size(), id, peers.rank(), &config), "start");
    gpu_.watch_link = [this] { watch(); };
    gpu_.drain_link = [this] { queue_.drain(); };
  }

  // After a failure the other ranks may never match what is queued, so it is aborted, not awaited.
  ~NcclLink() override {
    try {
      if (std::uncaught_exceptions() == 0 && communicator_ != nullptr) {
        queue_.drain();
        complete(nccl_.ncclCommFinalize(communicator_), "finish", std::chrono::seconds(20));
        nccl_.ncclCommDestroy(std::exchange(communicator_, nullptr));
      }
    } catch (const Error&) {
      // All results have been read by now, so this failure has cost nothing.
    }
    abort();
    gpu_.watch_link = gpu_.drain_link = nullptr;
  }

  void follow_device() override {
    compute_.backlog().settle_all();
    record(device_reached_, compute_.stream());
    check(cudaStreamWaitEvent(queue_.stream(), device_reached_.get(), 0), "order its streams");
  }

  void run(const Op& op) override {
    if (const auto* copy = std::get_if<Copy>(&op)) return cuda::run(queue_, *copy);
    if (const auto* sum = std::get_if<SumRows>(&op)) return cuda::run(queue_, *sum);
    if (const auto* quantize = std::get_if<Quantize>(&op)) return cuda::run(queue_, *quantize);
    cuda::run(queue_, std::get<Dequantize>(op));
  }

  // The stream goes on only when a group of transfers is done.
  int depth() const override { return 1; }
  void await(Label /*label*/) override {}

  void start(Label /*label*/, std::span<const Transfer> transfers) override {
    if (transfers.empty()) return;
    watch();
    require(nccl_.ncclGroupStart(), "exchange data");
    ncclResult_t status = ncclSuccess;
    for (const auto& [way, peer, data, bytes] : transfers) {
      status = way == Transfer::Way::send
                   ? nccl_.ncclSend(data, bytes, ncclUint8, peer, communicator_, queue_.stream())
                   : nccl_.ncclRecv(data, bytes, ncclUint8, peer, communicator_, queue_.stream());
      if (status == ncclInProgress) status = ncclSuccess;
      if (status != ncclSuccess) break;
    }
    const ncclResult_t ended = nccl_.ncclGroupEnd();
    // Only then are the transfers in the stream, ahead of what is put there next.
    complete(status != ncclSuccess ? status : ended, "exchange data");
  }

  // The events are reused in turn. A very old ticket thus stands for a later mark, which only waits longer.
  Ticket mark() override {
    Event& event = marks_[++latest_mark_ % marks_.size()];
    if (!event) event = make_event();
    record(event, queue_.stream());
    return latest_mark_;
  }

  void hold_device_until(Ticket ticket) override {
    if (ticket <= latest_held_) return;
    latest_held_ = ticket;
    if (holds_.size() >= marks_.size()) held_seconds();
    const Hold& hold = holds_.emplace_back(Hold{make_event(/*timed=*/true), make_event(/*timed=*/true)});
    record(hold.start, compute_.stream());
    check(cudaStreamWaitEvent(compute_.stream(), marks_[ticket % marks_.size()].get(), 0), "order its streams");
    record(hold.stop, compute_.stream());
  }

  double held_seconds() override {
    for (; !holds_.empty() && has_happened(holds_.front().stop); holds_.pop_front()) {
      held_seconds_ += seconds_between(holds_.front().start, holds_.front().stop);
    }
    return held_seconds_;
  }

 private:
  struct Hold {
    Event start, stop;
  };

  void abort() {
    if (communicator_ != nullptr) nccl_.ncclCommAbort(std::exchange(communicator_, nullptr));
  }

  void require(ncclResult_t status, const char* action) {
    if (status == ncclSuccess) return;
    abort();
    fail("NCCL: cannot {}: {}; {}", action, nccl_.ncclGetErrorString(status),
         status == ncclInvalidUsage ? "give each rank a GPU of its own"
                                    : "check the other ranks and NCCL_SOCKET_IFNAME, and set NCCL_DEBUG=WARN for more");
  }

  // Waits until a call that has returned `status` has done its part on the host. The first group connects the ranks,
  // and so waits for the slowest; nmt-train's --timeout limits that.
  void complete(ncclResult_t status, const char* action, std::chrono::seconds patience = std::chrono::hours(24)) {
    using namespace std::chrono_literals;
    const auto start = std::chrono::steady_clock::now();
    while (status == ncclInProgress) {
      require(nccl_.ncclCommGetAsyncError(communicator_, &status), "read its state");
      const auto waited = std::chrono::steady_clock::now() - start;
      if (waited > patience) break;
      if (waited > 2ms) std::this_thread::sleep_for(100us);
    }
    require(status, action);
  }

  // A failed network shows nowhere but here. A rank that is giving up for another reason must not wait on it either.
  void watch() {
    if (std::uncaught_exceptions() > 0) return abort();
    if (communicator_ == nullptr) fail("NCCL: the link to the other ranks has failed; resume the run");
    ncclResult_t state = ncclSuccess;
    require(nccl_.ncclCommGetAsyncError(communicator_, &state), "read its state");
    if (state != ncclInProgress) require(state, "reach another rank");
  }

  Nccl nccl_;
  Gpu& gpu_;
  Queue& compute_;
  Queue queue_;
  ncclComm_t communicator_ = nullptr;
  Event device_reached_ = make_event();
  std::array<Event, 1024> marks_;
  Ticket latest_mark_ = 0, latest_held_ = 0;
  std::deque<Hold> holds_;
  double held_seconds_ = 0;
};

}  // namespace

std::unique_ptr<Link> make_nccl_link(Gpu& gpu, Queue& compute, Peers& peers) {
  return std::make_unique<NcclLink>(gpu, compute, peers);
}

}  // namespace nmt::device::cuda
