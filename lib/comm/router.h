// The two collectives of training, made of point-to-point transfers so that the sums are ours and in fp32.
// Ranks on one host combine first, so that each value crosses a network card once.
#pragma once

#include <optional>
#include <vector>

#include "comm/cluster.h"
#include "device/arena.h"

namespace nmt::comm {

// Values that every rank has a version of, and one rank owns.
struct Slice {
  int owner;
  Tensor values;  // this rank's version: one row, or a table
  Tensor rows;    // with a table: the rows that belong to the slice
  Tensor total;   // on the owner, for reduce(): fp32, in the shape of `values`

  int64_t size() const { return rows ? rows.rows * values.cols : values.cols; }
};

// Every call only queues work on the link.
class Router {
 public:
  Router(Cluster& cluster, device::Device& device, DType wire);

  device::Link& link() { return *link_; }
  // What this rank has queued for sending so far.
  const Traffic& traffic() const { return traffic_; }

  // The scratch memory that a slice of this size may take in either collective.
  int64_t scratch_bytes(int owner, int64_t size, bool has_rows) const;
  // Makes room for calls whose slices need this much in all.
  void reserve(int64_t bytes) { scratch_.emplace(device_, bytes); }

  // Sets each owner's `total` to the sum of all ranks' `values`, which travel in the wire type.
  void reduce(std::span<const Slice> slices);
  // Sets every rank's `values` to the owner's.
  void spread(std::span<const Slice> slices);
  // Row r of the dense `table` comes from rank r.
  void gather_rows(const Tensor& table);

 private:
  const std::vector<int>& neighbours() const { return topology_.ranks_on(host_); }
  int deputy(int owner) const { return topology_.deputy(host_, owner); }
  // How many versions of a slice this rank holds side by side while it is reduced.
  int64_t versions_held(int owner) const;

  void add(device::Transfer::Way way, int peer, const Tensor& data);
  void send_to_neighbours(const Tensor& data);
  void flush();

  device::Device& device_;
  const Topology& topology_;
  int rank_, host_;
  DType wire_;
  std::unique_ptr<device::Link> link_;
  std::optional<device::Arena> scratch_;  // reused at once, as the link works in order
  std::vector<Tensor> staged_;            // one for each slice of the current call
  std::vector<device::Transfer> transfers_;
  Traffic traffic_;
};

}  // namespace nmt::comm
