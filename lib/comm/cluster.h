// The ranks of a job, and what they do together on the host. One process alone is a cluster of one.
#pragma once

#include <algorithm>
#include <functional>
#include <string>

#include "base/file.h"
#include "comm/topology.h"
#include "comm/transport.h"

namespace nmt::comm {

class Watchdog;

// What this rank has sent on one channel.
struct Traffic {
  int64_t bytes = 0;
  int64_t network_bytes = 0;  // the part that went to other hosts
  int64_t messages = 0;

  Traffic operator+(const Traffic& other) const {
    return {bytes + other.bytes, network_bytes + other.network_bytes, messages + other.messages};
  }
  Traffic operator-(const Traffic& other) const {
    return {bytes - other.bytes, network_bytes - other.network_bytes, messages - other.messages};
  }
};

// Methods that involve other ranks are called by all ranks, in the same order, from the main thread.
class Cluster {
 public:
  // The job that the launcher started, if any, with its watchdog running.
  static std::unique_ptr<Cluster> join(double timeout);

  // `transport` may be null.
  Cluster(std::unique_ptr<Transport> transport, const std::string& host);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  int rank() const { return transport_ ? transport_->rank() : 0; }
  int size() const { return transport_ ? transport_->size() : 1; }
  bool is_root() const { return rank() == 0; }
  const Topology& topology() const { return topology_; }
  // Whether own_team() has rank 0.
  bool is_in_first_team() const { return topology_.groups().host_of(rank()) == 0; }

  // This rank's group of Topology::groups(), as a cluster that must not outlive this one. All ranks of it call this.
  std::unique_ptr<Cluster> own_team();

  device::Peers& peers(Channel channel);
  Traffic traffic(Channel channel) const;

  // From rank 0.
  std::string broadcast(std::string text);
  // Called only by `sender` and by rank 0, where it returns the sender's text.
  std::string send_to_root(int sender, std::string text);
  // Every rank's text, in rank order.
  std::vector<std::string> all_gather(const std::string& text);
  // Likewise for plain data, of which each rank has a list, or one value.
  template <class T>
  std::vector<std::vector<T>> all_gather_lists(std::span<const T> own) {
    std::vector<std::vector<T>> lists;
    for (const std::string& bytes : all_gather(std::string(bytes_of(own))))
      std::ranges::copy(bytes, writable_bytes_of(std::span(lists.emplace_back(bytes.size() / sizeof(T)))).begin());
    return lists;
  }
  template <class T>
  std::vector<T> all_gather_values(const T& value) {
    std::vector<T> values;
    for (const std::vector<T>& list : all_gather_lists<T>({&value, 1})) values.push_back(list.front());
    return values;
  }
  // Replaces each value by its sum over the ranks, added in rank order.
  void sum(std::span<double> values);

  // On rank 0, the seconds that a short message takes to the last host and back. It is 0 with one host.
  double time_round_trip();

  // Runs `action` on every rank. If it throws on any, one of those says why, and the job ends in good order.
  void together(const std::function<void()>& action);
  // The same, for an action of rank 0 alone.
  void on_root(const std::function<void()>& action) {
    together(is_root() ? action : [] {});
  }
  // Runs `action`, during which a failure on this rank alone ends the job at once. Unwinding could hang instead.
  void guard(const std::function<void()>& action);

  // Starts the watchdog, or changes its timeout.
  void watch(double timeout);
  // Waits for all ranks, and leaves the job.
  void close();

 private:
  class Lane;
  void broadcast(std::span<char> bytes);

  std::unique_ptr<Transport> transport_;
  Topology topology_;
  std::vector<std::unique_ptr<Lane>> lanes_;
  std::unique_ptr<Watchdog> watchdog_;
  bool closed_ = false;
};

}  // namespace nmt::comm
