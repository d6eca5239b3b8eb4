// The two collectives of training, made of point-to-point transfers so that the sums are ours and in fp32.
// The ranks of a group, which is a host, combine first. So each value crosses a network card once, and in one call a
// rank sends one message to each rank of its group, and one to each other group.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "comm/cluster.h"
#include "comm/wire.h"
#include "device/arena.h"

namespace nmt::comm {

// Values that every rank has a version of, and one rank owns. All but `rows` have one shape.
struct Slice {
  int owner;
  Tensor values;  // this rank's version: one row, or a table
  Tensor rows;    // with a table: the rows that belong to the slice
  Tensor own;     // fp32, on the owner: the sum for reduce(), and the exact values for spread() in int8
  Tensor error;   // fp32, for reduce() in int8, on the owner's deputy: what rounding has left out so far

  int64_t row_count() const { return rows ? rows.rows : 1; }
  int64_t size() const { return row_count() * values.cols; }
};

// Every call only queues work on the link. A collective is begun and later finished, and several may be under way, each
// in a slot of its own.
class Router {
 public:
  // It gets fewer slots if the device's link cannot use so many.
  Router(Cluster& cluster, device::Device& device, int slots);

  device::Link& link() { return *link_; }
  int slots() const { return static_cast<int>(flights_.size()); }
  // What this rank has queued for sending so far.
  const Traffic& traffic() const { return traffic_; }

  // Makes room in a slot for these slices, or for fewer of their rows.
  void reserve(int slot, std::span<const Slice> slices, const Wires& wires);

  // Begins to set each owner's `own` to the sum of all ranks' `values`.
  void reduce(int slot, std::span<const Slice> slices, Wire wire);
  // Begins to set every rank's `values` to the owner's, as the wire rounds them. int8 sends how far they are from
  // `own`.
  void spread(int slot, std::span<const Slice> slices, Wire wire);
  // Does nothing if the slot is free.
  void finish(int slot);

  // Row r of the dense `table` comes from rank r.
  void gather_rows(const Tensor& table);

 private:
  using Slices = std::span<const Slice>;

  // The collective in a slot.
  struct Flight {
    int64_t needed_bytes = 0;
    std::optional<device::Arena> scratch;
    std::optional<device::Arena::Scope> under_way;
    bool reduces = false;
    Wire wire = Wire::fp32;
    std::vector<Slice> slices;  // in the order of their deputies, and then of their owners
    Tensor arrivals;

    Tensor take(Wire form, int64_t rows, Slices packed);
  };

  const std::vector<int>& neighbours() const { return groups_.ranks_on(group_); }
  int deputy(int owner) const { return groups_.deputy(group_, owner); }
  Slices handled_by(const Flight& flight, int rank) const;

  Flight& begin(int slot, Slices slices, Wire wire);
  Tensor sum_in_group(Flight& flight);
  void finish_reduce(Flight& flight);
  void finish_spread(Flight& flight);
  void pack(Slices slices, const Tensor& packed);
  void unpack(const Flight& flight, Slices slices, const Tensor& packed);

  void add(device::Transfer::Way way, int peer, const Tensor& data);
  void add_rows_of_host(device::Transfer::Way way, int peer, int host, const Tensor& table);
  void start(device::Label label);
  void exchange();

  device::Device& device_;
  const Topology& hosts_;
  Topology groups_;
  int rank_, group_;
  std::deque<Flight> flights_;
  std::unique_ptr<device::Link> link_;  // ends before the memory that it works on
  std::vector<device::Transfer> transfers_;
  Traffic traffic_;
};

}  // namespace nmt::comm
