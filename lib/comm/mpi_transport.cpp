// The transport over MPI. No call blocks: MPI's own waits spin, which would take a core from the arithmetic.
#include <mpi.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "base/activity.h"
#include "base/error.h"
#include "comm/transport.h"

namespace nmt::comm {
namespace {

void check(int code) {
  if (code == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(code, text.data(), &length);
  fail("lost contact with another rank while {} ({}); run the same command to resume", activity().step.load(),
       text.data());
}

class MpiTransport : public Transport {
 public:
  MpiTransport() {
    int level = 0;
    check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level));
    if (level < MPI_THREAD_MULTIPLE)
      fail("this MPI library does not allow calls from several threads; use Open MPI 4 or later");
    check(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(MPI_COMM_WORLD, &rank_));
    check(MPI_Comm_size(MPI_COMM_WORLD, &size_));
    for (const char* name : {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE"}) {
      const char* const started = std::getenv(name);
      if (size_ > 1 || started == nullptr || std::string_view(started) == "1") continue;
      fail(
          "the launcher started {} ranks, but it belongs to another MPI library, so each would train alone; use the "
          "mpirun of the MPI that nmt-train was built with",
          started);
    }
    for (Lane& lane : lanes_) check(MPI_Comm_dup(MPI_COMM_WORLD, &lane.communicator));
    check(MPI_Comm_dup(MPI_COMM_WORLD, &beats_));
    outboxes_.resize(size_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void start(Channel channel, device::Label label, std::span<const device::Transfer> transfers) override {
    Lane& lane = lanes_[static_cast<size_t>(channel)];
    for (const device::Transfer& transfer : transfers) {
      for (int64_t done = 0; done < transfer.bytes; done += message_bytes) {
        void* const data = static_cast<char*>(transfer.data) + done;
        const auto count = static_cast<int>(std::min(message_bytes, transfer.bytes - done));
        MPI_Request* const request = &lane.requests.emplace_back();
        check(transfer.way == device::Transfer::Way::send
                  ? MPI_Isend(data, count, MPI_BYTE, transfer.peer, 0, lane.communicator, request)
                  : MPI_Irecv(data, count, MPI_BYTE, transfer.peer, 0, lane.communicator, request));
      }
    }
    lane.labels.resize(lane.requests.size(), label);
  }

  void await(Channel channel, device::Label label, const std::atomic<bool>& urgent) override {
    Lane& lane = lanes_[static_cast<size_t>(channel)];
    move_until(lane, urgent, [&] { return std::ranges::find(lane.labels, label) == lane.labels.end(); });
  }

  void advance(Channel channel, const std::atomic<bool>& enough) override {
    Lane& lane = lanes_[static_cast<size_t>(channel)];
    move_until(lane, false, [&] { return enough || lane.requests.empty(); });
  }

  void send_beat(int peer, const Beat& beat) override {
    Outbox& outbox = outboxes_[peer];
    int free = 0;
    check(MPI_Test(&outbox.request, &free, MPI_STATUS_IGNORE));
    if (free == 0) return;
    outbox.beat = beat;
    check(MPI_Isend(&outbox.beat, sizeof beat, MPI_BYTE, peer, 0, beats_, &outbox.request));
  }

  std::optional<Beat> receive_beat() override {
    // A probe that finds nothing also reads the network, so the second may find what the first brought in.
    for (int attempt = 0; attempt < 2; ++attempt) {
      int found = 0;
      MPI_Message message = MPI_MESSAGE_NULL;
      check(MPI_Improbe(MPI_ANY_SOURCE, 0, beats_, &found, &message, MPI_STATUS_IGNORE));
      if (found == 0) continue;
      Beat beat{};
      check(MPI_Mrecv(&beat, sizeof beat, MPI_BYTE, &message, MPI_STATUS_IGNORE));
      return beat;
    }
    return std::nullopt;
  }

  void close() override { MPI_Finalize(); }

 private:
  // Each message that completes counts as progress, so even a very slow link keeps the watchdog content.
  static constexpr int64_t message_bytes = 4 << 20;

  struct Lane {
    MPI_Comm communicator = MPI_COMM_NULL;
    std::vector<MPI_Request> requests;  // those that are not done
    std::vector<device::Label> labels;  // of each
    std::vector<int> finished;
  };
  struct Outbox {
    MPI_Request request = MPI_REQUEST_NULL;
    Beat beat{};
  };

  // Returns whether any request was done.
  static bool drop_finished(Lane& lane) {
    lane.finished.resize(lane.requests.size());
    int count = 0;
    check(MPI_Testsome(static_cast<int>(lane.requests.size()), lane.requests.data(), &count, lane.finished.data(),
                       MPI_STATUSES_IGNORE));
    if (count == 0) return false;
    size_t kept = 0;
    for (size_t i = 0; i < lane.requests.size(); ++i) {
      if (lane.requests[i] == MPI_REQUEST_NULL) continue;
      lane.requests[kept] = lane.requests[i];
      lane.labels[kept++] = lane.labels[i];
    }
    lane.requests.resize(kept);
    lane.labels.resize(kept);
    note_activity();
    return true;
  }

  // MPI moves data only inside a call. A call that takes long has moved some, so another follows at once; otherwise
  // the thread sleeps while the kernel's socket buffers keep the link busy.
  template <class Done>
  static void move_until(Lane& lane, const std::atomic<bool>& urgent, const Done& done) {
    using std::chrono::microseconds;
    for (double last_movement = steady_seconds(); !done();) {
      const double before = steady_seconds();
      const bool finished_some = drop_finished(lane);
      const double now = steady_seconds();
      if (finished_some || now - before > 25e-6) last_movement = now;
      const double quiet = now - last_movement;
      if (quiet < (urgent ? 100e-6 : 3e-6)) continue;
      std::this_thread::sleep_for(microseconds(quiet > 0.05 ? 1000 : urgent ? 50 : 700));
    }
  }

  int rank_ = 0, size_ = 1;
  std::array<Lane, channel_count> lanes_;
  MPI_Comm beats_ = MPI_COMM_NULL;
  std::vector<Outbox> outboxes_;
};

}  // namespace

std::unique_ptr<Transport> open_transport() {
  if (!started_by_launcher()) return nullptr;
  // CUDA would load each kernel at its first launch, and for that wait behind a transfer that a dead rank never
  // answers. It reads this as it starts, which may be within MPI.
  const auto says_one = [](const char* name) {
    return std::getenv(name) != nullptr && std::getenv(name) == std::string_view("1");
  };
  if (std::ranges::none_of(std::array{"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}, says_one))
    setenv("CUDA_MODULE_LOADING", "EAGER", /*overwrite=*/0);
  return std::make_unique<MpiTransport>();
}

}  // namespace nmt::comm
