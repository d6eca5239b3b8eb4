#include "comm/cluster.h"

#include <unistd.h>

#include <limits>
#include <utility>

#include "base/activity.h"
#include "base/diagnostics.h"
#include "base/error.h"
#include "base/fields.h"
#include "base/machine.h"
#include "comm/team_transport.h"
#include "comm/watchdog.h"

namespace nmt::comm {

using Way = device::Transfer::Way;

// One channel of the transport, with its byte counts.
class Cluster::Lane : public device::Peers {
 public:
  Lane(Cluster& cluster, Channel channel)
      : cluster_(cluster), channel_(channel), urgent_(channel == Channel::control) {}

  int rank() const override { return cluster_.rank(); }
  int size() const override { return cluster_.size(); }
  void set_urgent(bool urgent) override { urgent_ = urgent; }

  void start(device::Label label, std::span<const device::Transfer> transfers) override {
    pieces_.clear();
    for (const device::Transfer& transfer : transfers) add(transfer);
    if (!pieces_.empty()) cluster_.transport_->start(channel_, label, pieces_);
  }
  void await(device::Label label) override {
    if (cluster_.transport_) cluster_.transport_->await(channel_, label, urgent_);
  }
  void advance(const std::atomic<bool>& enough) override { cluster_.transport_->advance(channel_, enough); }

  Traffic traffic() const { return {bytes_, network_bytes_, messages_}; }

 private:
  // Before it sends over 64 KiB by TCP, MPI asks whether the receiver is ready, which costs a round trip. So updates go
  // in smaller pieces. A checkpoint must not: all ranks would pour it into rank 0's memory at once.
  void add(const device::Transfer& transfer) {
    constexpr int64_t unasked_bytes = 63 << 10;
    const Topology& topology = cluster_.topology_;
    const bool far = topology.ranks() == size() && topology.host_of(transfer.peer) != topology.host_of(rank());
    const int64_t most =
        far && (channel_ == Channel::updates || channel_ == Channel::changes) ? unasked_bytes : transfer.bytes;
    for (int64_t done = 0; done < transfer.bytes; done += most) {
      pieces_.push_back({transfer.way, transfer.peer, static_cast<char*>(transfer.data) + done,
                         std::min(most, transfer.bytes - done)});
    }
    if (transfer.way != Way::send) return;
    bytes_ += transfer.bytes;
    network_bytes_ += far ? transfer.bytes : 0;
    ++messages_;
  }

  Cluster& cluster_;
  Channel channel_;
  std::atomic<bool> urgent_;
  std::atomic<int64_t> bytes_{0}, network_bytes_{0}, messages_{0};
  std::vector<device::Transfer> pieces_;
};

Cluster::Cluster(std::unique_ptr<Transport> transport, const std::string& host)
    : transport_(std::move(transport)), topology_({}) {
  for (size_t channel = 0; channel < channel_count; ++channel) {
    lanes_.push_back(std::make_unique<Lane>(*this, static_cast<Channel>(channel)));
  }
  topology_ = Topology(all_gather(host));
}

Cluster::~Cluster() = default;

std::unique_ptr<Cluster> Cluster::join(double timeout) {
  constexpr double slowest_start = 20;
  begin_step("joining the other ranks");
  const Watchdog while_joining(nullptr, Topology({}), std::max(timeout, slowest_start));
  auto cluster = std::make_unique<Cluster>(open_transport(), host_name());
  cluster->watch(timeout);
  return cluster;
}

std::unique_ptr<Cluster> Cluster::own_team() {
  const std::vector<int> members = topology_.groups().neighbours(rank());
  return std::make_unique<Cluster>(members.size() > 1 ? std::make_unique<TeamTransport>(*transport_, members) : nullptr,
                                   topology_.host_name(rank()));
}

device::Peers& Cluster::peers(Channel channel) { return *lanes_[static_cast<size_t>(channel)]; }

Traffic Cluster::traffic(Channel channel) const { return lanes_[static_cast<size_t>(channel)]->traffic(); }

// Down a binomial tree: in each round, every rank that has the bytes passes them to one that has not.
void Cluster::broadcast(std::span<char> bytes) {
  for (int reach = 1; reach < size() && !bytes.empty(); reach *= 2) {
    const bool sends = rank() < reach;
    if (sends ? rank() + reach >= size() : rank() >= 2 * reach) continue;
    peers(Channel::control)
        .transfer(sends ? Way::send : Way::receive, sends ? rank() + reach : rank() - reach, bytes.data(),
                  std::ssize(bytes));
  }
}

std::string Cluster::broadcast(std::string text) {
  uint64_t length = text.size();
  broadcast(writable_bytes_of(std::span(&length, 1)));
  text.resize(length);
  broadcast(std::span(text));
  return text;
}

std::string Cluster::send_to_root(int sender, std::string text) {
  const Way way = is_root() ? Way::receive : Way::send;
  const int peer = is_root() ? sender : 0;
  auto length = std::ssize(text);
  peers(Channel::control).transfer(way, peer, &length, sizeof length);
  text.resize(length);
  peers(Channel::control).transfer(way, peer, text.data(), length);
  return text;
}

std::vector<std::string> Cluster::all_gather(const std::string& text) {
  Fields all{{"0", text}};
  for (int peer = 1; peer < size(); ++peer) {
    if (is_root() || peer == rank()) all[std::to_string(peer)] = send_to_root(peer, text);
  }
  all = unpack_fields(broadcast(pack_fields(all)));
  std::vector<std::string> texts(size());
  for (int peer = 0; peer < size(); ++peer) texts[peer] = std::move(all[std::to_string(peer)]);
  return texts;
}

void Cluster::sum(std::span<double> values) {
  const std::vector<std::vector<double>> parts = all_gather_lists<double>(values);
  std::ranges::fill(values, 0);
  for (const std::vector<double>& part : parts) std::ranges::transform(values, part, values.begin(), std::plus());
}

double Cluster::time_round_trip() {
  constexpr int trips = 4;
  const int far = topology_.ranks_on(topology_.hosts() - 1).front();
  if (far == 0 || (!is_root() && rank() != far)) return 0;
  double least = std::numeric_limits<double>::infinity();
  for (int trip = 0; trip < trips; ++trip) {
    const double start = steady_seconds();
    char ping = 0;
    for (const bool outward : {true, false})
      peers(Channel::control).transfer(outward == is_root() ? Way::send : Way::receive, far - rank(), &ping, 1);
    least = std::min(least, steady_seconds() - start);
  }
  return least;
}

void Cluster::together(const std::function<void()>& action) {
  if (!transport_) return action();
  std::string outcome;  // empty, or the exit status as a digit and then the message
  Code code;
  try {
    action();
  } catch (const QuietExit& exit) {
    outcome = std::to_string(exit.status);
  } catch (const std::exception& error) {
    outcome = fmt::format("{}{}", dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1, error.what());
    code = code_of(error);
  }
  const std::vector<std::string> outcomes = all_gather(outcome);
  for (int peer = 0; peer < size(); ++peer) {
    if (outcomes[peer].empty()) continue;
    if (peer == rank() && outcome.size() > 1) {
      const std::string place = is_root() ? "" : fmt::format("rank {} on {}: ", peer, topology_.host_name(peer));
      report_diagnostic({Diagnostic::Level::error, place + outcome.substr(1), code});
    }
    close();
    throw QuietExit{outcomes[peer].front() - '0'};
  }
}

void Cluster::guard(const std::function<void()>& action) {
  if (size() == 1) return action();
  try {
    action();
  } catch (const std::exception& error) {
    abandon_job(fmt::format("rank {} on {}: {}", rank(), topology_.host_name(rank()), error.what()), code_of(error));
  }
}

void Cluster::watch(double timeout) {
  watchdog_.reset();
  watchdog_ = std::make_unique<Watchdog>(transport_.get(), topology_, timeout);
}

void Cluster::close() {
  if (!transport_ || std::exchange(closed_, true)) return;
  all_gather("");
  watchdog_.reset();
  alarm(60);  // The watchdog cannot outlive MPI, whose last call also waits for the other ranks.
  transport_->close();
  alarm(0);
}

}  // namespace nmt::comm
