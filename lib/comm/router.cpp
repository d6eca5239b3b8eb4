#include "comm/router.h"

namespace nmt::comm {
namespace {

using Way = device::Transfer::Way;
using Slices = std::span<const Slice>;

// In elements of the wire's type.
int64_t packed_size(const Slice& slice, Wire wire) {
  return wire == Wire::int8 ? slice.row_count() * device::quantized_words(slice.values.cols) : slice.size();
}

int64_t packed_size(Slices slices, Wire wire) {
  int64_t size = 0;
  for (const Slice& slice : slices) size += packed_size(slice, wire);
  return size;
}

// Takes the first columns off a tensor.
Tensor cut_off(Tensor& rest, int64_t cols) {
  const Tensor front = rest.col_range(0, cols);
  rest = rest.col_range(cols, rest.cols - cols);
  return front;
}

// A row of packed values, seen in the shape that the slice's Copy needs.
Tensor shaped_for(const Slice& slice, const Tensor& packed) {
  return packed.view(0, slice.row_count(), slice.values.cols);
}

// The slices are in the order of what `rank_of` gives.
template <class RankOf>
Slices slices_of(Slices slices, int rank, const RankOf& rank_of) {
  return {std::ranges::lower_bound(slices, rank, {}, rank_of), std::ranges::upper_bound(slices, rank, {}, rank_of)};
}

// These two take slices in the order of their owners.
Slices owned_by(Slices slices, int owner) { return slices_of(slices, owner, &Slice::owner); }

template <class Visit>
void for_each_owner(Slices slices, const Visit& visit) {
  for (Slices owned; !slices.empty(); slices = slices.subspan(owned.size())) {
    owned = owned_by(slices, slices.front().owner);
    visit(slices.front().owner, owned);
  }
}

// Within a host, bytes are cheap, and rounding twice to 8 bits is not worth it.
Wire wire_within_group(Wire wire) { return wire == Wire::int8 ? Wire::fp32 : wire; }

}  // namespace

Tensor Router::Flight::take(Wire form, int64_t rows, Slices packed) {
  return scratch.value().take(type_of(form), rows, packed_size(packed, form));
}

Router::Router(Cluster& cluster, device::Device& device, int slots)
    : device_(device),
      hosts_(cluster.topology()),
      groups_(hosts_.groups()),
      rank_(cluster.rank()),
      group_(groups_.host_of(rank_)),
      link_(device.connect(cluster.peers(Channel::updates))) {
  flights_.resize(std::min(slots, link_->depth()));
}

void Router::reserve(int slot, Slices slices, const Wires& wires) {
  constexpr int64_t alignment = 256;
  const int64_t local = std::ssize(neighbours());
  int64_t reducing = 0, spreading = 0;
  for (const Slice& slice : slices) {
    const auto bytes = [&](Wire wire) { return packed_size(slice, wire) * device::size_of(type_of(wire)) + alignment; };
    const bool handled = deputy(slice.owner) == rank_, owned = slice.owner == rank_;
    if (local > 1) reducing += bytes(wire_within_group(wires.gradients)) * (handled ? local : 1);
    if (local > 1 && handled) reducing += bytes(Wire::fp32);
    if (handled) reducing += bytes(wires.gradients) * (owned ? groups_.hosts() : 1);
    if (owned && slice.rows) reducing += bytes(Wire::fp32);
    spreading += bytes(wires.weights);
  }
  Flight& flight = flights_[slot];
  flight.needed_bytes = std::max({flight.needed_bytes, reducing, spreading, alignment});
}

Router::Flight& Router::begin(int slot, Slices slices, Wire wire) {
  Flight& flight = flights_[slot];
  if (!flight.scratch) flight.scratch.emplace(device_, flight.needed_bytes);
  flight.under_way.emplace(*flight.scratch);
  flight.wire = wire;
  flight.slices.assign(slices.begin(), slices.end());
  std::ranges::stable_sort(flight.slices, {},
                           [this](const Slice& slice) { return std::pair(deputy(slice.owner), slice.owner); });
  return flight;
}

Slices Router::handled_by(const Flight& flight, int rank) const {
  return slices_of(flight.slices, rank, [this](const Slice& slice) { return deputy(slice.owner); });
}

void Router::finish(int slot) {
  Flight& flight = flights_[slot];
  if (!flight.under_way) return;
  link_->await(1 + slot);
  flight.reduces ? finish_reduce(flight) : finish_spread(flight);
  flight.under_way.reset();
}

// Each deputy gets its neighbours' versions of the slices that it handles. Returns their sum, end to end.
Tensor Router::sum_in_group(Flight& flight) {
  const Wire wire = wire_within_group(flight.wire);
  const Slices handled = handled_by(flight, rank_);
  const Tensor versions = flight.take(wire, std::ssize(neighbours()), handled);
  for (const int peer : neighbours()) {
    const Slices theirs = handled_by(flight, peer);
    const Tensor version = versions.row_range(groups_.local_rank(peer), 1);
    const Tensor packed = peer == rank_ ? version : flight.take(wire, 1, theirs);
    pack(theirs, packed);
    if (peer == rank_) continue;
    add(Way::send, peer, packed);
    add(Way::receive, peer, version);
  }
  exchange();
  const Tensor sum = flight.take(Wire::fp32, 1, handled);
  if (!handled.empty()) link_->run(device::SumRows{sum, versions});
  return sum;
}

// Each group's sum goes from its deputy to the owner, which keeps a row for each group.
void Router::reduce(int slot, Slices slices, Wire wire) {
  Flight& flight = begin(slot, slices, wire);
  flight.reduces = true;
  const bool alone = neighbours().size() == 1;
  Tensor sums = alone ? Tensor{} : sum_in_group(flight);
  const Slices handled = handled_by(flight, rank_);
  flight.arrivals = flight.take(wire, groups_.hosts(), owned_by(handled, rank_));
  for (int group = 0; group < groups_.hosts(); ++group) {
    if (group != group_) add(Way::receive, groups_.deputy(group, rank_), flight.arrivals.row_range(group, 1));
  }
  for_each_owner(handled, [&](int owner, Slices owned) {
    Tensor packed = owner == rank_ ? flight.arrivals.row_range(group_, 1) : flight.take(wire, 1, owned);
    if (owner != rank_) add(Way::send, owner, packed);
    for (const Slice& slice : owned) {
      const Tensor out = cut_off(packed, packed_size(slice, wire));
      const Tensor in = alone ? slice.values : shaped_for(slice, cut_off(sums, slice.size()));
      const Tensor in_rows = alone ? slice.rows : Tensor{};
      if (wire == Wire::int8) {
        link_->run(
            device::Quantize{.out = out, .in = in, .in_rows = in_rows, .error = slice.error, .rows = slice.rows});
      } else {
        link_->run(device::Copy{.out = shaped_for(slice, out), .in = in, .in_rows = in_rows});
      }
    }
  });
  start(1 + slot);
}

void Router::finish_reduce(Flight& flight) {
  for (const Slice& slice : owned_by(handled_by(flight, rank_), rank_)) {
    const Tensor versions = cut_off(flight.arrivals, packed_size(slice, flight.wire));
    if (flight.wire == Wire::int8) {
      link_->run(device::Dequantize{slice.own, slice.rows, versions});
      continue;
    }
    const Tensor sum = slice.rows ? flight.take(Wire::fp32, 1, {&slice, 1}) : slice.own;
    link_->run(device::SumRows{sum, versions});
    if (slice.rows) link_->run(device::Copy{.out = slice.own, .in = shaped_for(slice, sum), .out_rows = slice.rows});
  }
}

// The owner sends to its deputy in each other group.
void Router::spread(int slot, Slices slices, Wire wire) {
  Flight& flight = begin(slot, slices, wire);
  flight.reduces = false;
  const Slices handled = handled_by(flight, rank_);
  Tensor rest = flight.arrivals = flight.take(wire, 1, handled);
  for_each_owner(handled, [&](int owner, Slices owned) {
    const Tensor packed = cut_off(rest, packed_size(owned, wire));
    if (owner != rank_) return add(Way::receive, owner, packed);
    pack(owned, packed);
    for (int group = 0; group < groups_.hosts(); ++group) {
      if (group != group_) add(Way::send, groups_.deputy(group, rank_), packed);
    }
  });
  start(1 + slot);
}

// The deputies pass it on.
void Router::finish_spread(Flight& flight) {
  std::vector<Tensor> packed;
  for (const int peer : neighbours()) {
    packed.push_back(peer == rank_ ? flight.arrivals : flight.take(flight.wire, 1, handled_by(flight, peer)));
    if (peer == rank_) continue;
    add(Way::send, peer, flight.arrivals);
    add(Way::receive, peer, packed.back());
  }
  exchange();
  for (const int peer : neighbours()) unpack(flight, handled_by(flight, peer), packed[groups_.local_rank(peer)]);
}

void Router::pack(Slices slices, const Tensor& packed) {
  const bool as_changes = packed.type == type_of(Wire::int8);
  Tensor rest = packed;
  for (const Slice& slice : slices) {
    if (as_changes) {
      link_->run(device::Quantize{.out = cut_off(rest, packed_size(slice, Wire::int8)),
                                  .in = slice.own,
                                  .in_rows = slice.rows,
                                  .base = slice.values,
                                  .rows = slice.rows});
    } else {
      link_->run(device::Copy{
          .out = shaped_for(slice, cut_off(rest, slice.size())), .in = slice.values, .in_rows = slice.rows});
    }
  }
}

// The owner takes the rounded values too, so that all ranks have the same.
void Router::unpack(const Flight& flight, Slices slices, const Tensor& packed) {
  Tensor rest = packed;
  for (const Slice& slice : slices) {
    const Tensor in = cut_off(rest, packed_size(slice, flight.wire));
    if (flight.wire == Wire::int8) {
      link_->run(device::Dequantize{.out = slice.values, .out_rows = slice.rows, .parts = in, .accumulate = true});
    } else if (slice.owner != rank_ || in.type != slice.values.type) {
      link_->run(device::Copy{.out = slice.values, .in = shaped_for(slice, in), .out_rows = slice.rows});
    }
  }
}

// The first rank of each host collects its rows, trades them with the other first ranks, and hands out the table.
void Router::gather_rows(const Tensor& table) {
  const int host = hosts_.host_of(rank_), first = hosts_.ranks_on(host).front();
  const auto others = std::span(hosts_.ranks_on(host)).subspan(1);
  for (const int peer : others) {
    if (rank_ == first) add(Way::receive, peer, table.row_range(peer, 1));
  }
  if (rank_ != first) add(Way::send, first, table.row_range(rank_, 1));
  exchange();
  for (int other = 0; other < hosts_.hosts() && rank_ == first; ++other) {
    if (other == host) continue;
    add_rows_of_host(Way::send, hosts_.ranks_on(other).front(), host, table);
    add_rows_of_host(Way::receive, hosts_.ranks_on(other).front(), other, table);
  }
  exchange();
  for (const int peer : others) {
    if (rank_ == first) add(Way::send, peer, table);
  }
  if (rank_ != first) add(Way::receive, first, table);
  exchange();
}

void Router::add_rows_of_host(Way way, int peer, int host, const Tensor& table) {
  const std::vector<int>& ranks = hosts_.ranks_on(host);
  for (size_t begin = 0, end = 1; begin < ranks.size(); begin = end++) {
    while (end < ranks.size() && ranks[end] == ranks[end - 1] + 1) ++end;
    add(way, peer, table.row_range(ranks[begin], static_cast<int64_t>(end - begin)));
  }
}

void Router::add(Way way, int peer, const Tensor& data) {
  if (data.size() == 0) return;
  transfers_.push_back({way, peer, data.data, data.bytes()});
  if (way == Way::send)
    traffic_ = traffic_ + Traffic{data.bytes(), hosts_.host_of(peer) != hosts_.host_of(rank_) ? data.bytes() : 0, 1};
}

void Router::start(device::Label label) {
  link_->start(label, transfers_);
  transfers_.clear();
}

void Router::exchange() {
  start(0);
  link_->await(0);
}

}  // namespace nmt::comm
