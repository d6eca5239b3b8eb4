// Which ranks share a host, and so a network card.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace nmt::comm {

class Topology {
 public:
  // From each rank's host name. Hosts are numbered in the order of their first ranks.
  explicit Topology(const std::vector<std::string>& host_names) {
    for (int rank = 0; rank < std::ssize(host_names); ++rank) {
      const auto host = static_cast<int>(std::find(names_.begin(), names_.end(), host_names[rank]) - names_.begin());
      if (host == hosts()) {
        names_.push_back(host_names[rank]);
        members_.emplace_back();
      }
      places_.push_back({host, static_cast<int>(members_[host].size())});
      members_[host].push_back(rank);
    }
  }

  int ranks() const { return static_cast<int>(places_.size()); }
  int hosts() const { return static_cast<int>(names_.size()); }
  int host_of(int rank) const { return places_[rank].host; }
  int local_rank(int rank) const { return places_[rank].index; }
  const std::string& host_name(int rank) const { return names_[host_of(rank)]; }
  const std::vector<int>& ranks_on(int host) const { return members_[host]; }
  // The ranks of its host, with itself.
  const std::vector<int>& neighbours(int rank) const { return members_[host_of(rank)]; }

  // The rank that deals with `owner` on behalf of a whole host. On the owner's host, that is the owner.
  int deputy(int host, int owner) const { return members_[host][local_rank(owner) % members_[host].size()]; }

  // The sets of ranks that add up their gradients before they send them on: the hosts, or on one host each rank alone.
  Topology groups() const {
    if (hosts() > 1) return *this;
    std::vector<std::string> names(ranks());
    for (int rank = 0; rank < ranks(); ++rank) names[rank] = std::to_string(rank);
    return Topology(names);
  }

 private:
  struct Place {
    int host, index;
  };
  std::vector<std::string> names_;
  std::vector<std::vector<int>> members_;
  std::vector<Place> places_;
};

}  // namespace nmt::comm
