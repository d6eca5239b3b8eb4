#include "support/thread_cluster.h"

#include <condition_variable>
#include <cstring>
#include <deque>
#include <future>
#include <map>

#include "base/error.h"

namespace nmt::test {
namespace {

struct Switchboard {
  struct Posted {
    device::Transfer transfer;
    size_t* unfinished;
  };
  std::mutex mutex;
  std::condition_variable changed;
  std::map<std::tuple<comm::Channel, int, int>, std::deque<Posted>> waiting;  // by channel, sender and receiver
};

class ThreadTransport : public comm::Transport {
 public:
  ThreadTransport(Switchboard& board, int rank, int size) : board_(board), rank_(rank), size_(size) {}

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void start(comm::Channel channel, device::Label label, std::span<const device::Transfer> transfers) override {
    const std::lock_guard lock(board_.mutex);
    size_t& unfinished = unfinished_[{channel, label}];
    for (const device::Transfer& own : transfers) {
      const bool sends = own.way == device::Transfer::Way::send;
      auto& queue = board_.waiting[{channel, sends ? rank_ : own.peer, sends ? own.peer : rank_}];
      if (queue.empty() || queue.front().transfer.way == own.way) {
        queue.push_back({own, &unfinished});
        ++unfinished;
        continue;
      }
      const device::Transfer other = queue.front().transfer;
      if (other.bytes != own.bytes) fail("a transfer of {} bytes met one of {}", own.bytes, other.bytes);
      std::memcpy(sends ? other.data : own.data, sends ? own.data : other.data, own.bytes);
      --*queue.front().unfinished;
      queue.pop_front();
    }
    board_.changed.notify_all();
  }

  void await(comm::Channel channel, device::Label label, const std::atomic<bool>& /*urgent*/) override {
    std::unique_lock lock(board_.mutex);
    if (!board_.changed.wait_for(lock, std::chrono::minutes(2), [&] { return unfinished_[{channel, label}] == 0; }))
      fail("the ranks are deadlocked");
  }

  // The second to start a transfer makes it.
  void advance(comm::Channel /*channel*/, const std::atomic<bool>& /*enough*/) override {}

  void send_beat(int /*peer*/, const comm::Beat& /*beat*/) override {}
  std::optional<comm::Beat> receive_beat() override { return std::nullopt; }
  void close() override {}

 private:
  Switchboard& board_;
  int rank_, size_;
  std::map<std::pair<comm::Channel, device::Label>, size_t> unfinished_;
};

}  // namespace

void run_ranks(const std::vector<std::string>& hosts, const std::function<void(comm::Cluster&)>& rank_main) {
  Switchboard board;
  const auto size = static_cast<int>(hosts.size());
  std::vector<std::future<void>> ranks(size);
  for (int rank = 0; rank < size; ++rank) {
    ranks[rank] = std::async(std::launch::async, [&, rank] {
      comm::Cluster cluster(std::make_unique<ThreadTransport>(board, rank, size), hosts[rank]);
      rank_main(cluster);
    });
  }
  for (std::future<void>& rank : ranks) rank.get();
}

}  // namespace nmt::test
