// Some ranks of a job, as a transport of their own.
#pragma once

#include <algorithm>
#include <vector>

#include "comm/transport.h"

namespace nmt::comm {

// It shares the job's channels. The job's own watchdog trades the beats, and the job closes the whole.
class TeamTransport : public Transport {
 public:
  // `members` has this rank.
  TeamTransport(Transport& whole, std::vector<int> members) : whole_(whole), members_(std::move(members)) {}

  int rank() const override { return static_cast<int>(std::ranges::find(members_, whole_.rank()) - members_.begin()); }
  int size() const override { return static_cast<int>(members_.size()); }

  void start(Channel channel, device::Label label, std::span<const device::Transfer> transfers) override {
    std::vector<device::Transfer> in_job(transfers.begin(), transfers.end());
    for (device::Transfer& transfer : in_job) transfer.peer = members_[transfer.peer];
    whole_.start(channel, label, in_job);
  }
  void await(Channel channel, device::Label label, const std::atomic<bool>& urgent) override {
    whole_.await(channel, label, urgent);
  }
  void advance(Channel channel, const std::atomic<bool>& enough) override { whole_.advance(channel, enough); }

  void send_beat(int /*peer*/, const Beat& /*beat*/) override {}
  std::optional<Beat> receive_beat() override { return std::nullopt; }
  void close() override {}

 private:
  Transport& whole_;
  std::vector<int> members_;
};

}  // namespace nmt::comm
