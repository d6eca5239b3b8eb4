#include "comm/router.h"

namespace nmt::comm {
namespace {

using Way = device::Transfer::Way;

// A row of packed values, seen in the shape that the slice's Copy needs.
Tensor shaped_for(const Slice& slice, const Tensor& packed) {
  return packed.view(0, slice.size() / slice.values.cols, slice.values.cols);
}

device::Copy packing(const Slice& slice, const Tensor& packed) {
  return {.out = shaped_for(slice, packed), .in = slice.values, .in_rows = slice.rows};
}

}  // namespace

Router::Router(Cluster& cluster, device::Device& device, DType wire)
    : device_(device),
      topology_(cluster.topology()),
      rank_(cluster.rank()),
      host_(topology_.host_of(rank_)),
      wire_(wire),
      link_(device.connect(cluster.peers(Channel::updates))) {}

int64_t Router::versions_held(int owner) const {
  if (deputy(owner) != rank_) return 1;
  return std::ssize(neighbours()) + (owner == rank_ ? topology_.hosts() - 1 : 0);
}

int64_t Router::scratch_bytes(int owner, int64_t size, bool has_rows) const {
  return ((versions_held(owner) + 1) * device::size_of(wire_) + (has_rows ? device::size_of(DType::f32) : 0)) * size +
         1024;
}

void Router::reduce(std::span<const Slice> slices) {
  const device::Arena::Scope scope(*scratch_);
  const int64_t local = std::ssize(neighbours());
  staged_.clear();

  // Within the host, everything goes to the owner's deputy, which keeps a row for each neighbour.
  for (const Slice& slice : slices) {
    const Tensor versions = staged_.emplace_back(scratch_->take(wire_, versions_held(slice.owner), slice.size()));
    const bool collects = deputy(slice.owner) == rank_;
    link_->run(packing(slice, versions.row_range(collects ? topology_.local_rank(rank_) : 0, 1)));
    if (!collects) add(Way::send, deputy(slice.owner), versions);
    for (int64_t i = 0; collects && i < local; ++i) {
      if (neighbours()[i] != rank_) add(Way::receive, neighbours()[i], versions.row_range(i, 1));
    }
  }
  flush();

  // Each other host's sum goes to the owner, which keeps a row for each of those too.
  for (size_t i = 0; i < slices.size(); ++i) {
    const int owner = slices[i].owner;
    if (owner == rank_) {
      for (int host = 0; host < topology_.hosts(); ++host) {
        if (host == host_) continue;
        add(Way::receive, topology_.deputy(host, owner),
            staged_[i].row_range(local + host - (host > host_ ? 1 : 0), 1));
      }
    } else if (deputy(owner) == rank_) {
      const Tensor sum = local == 1 ? staged_[i] : scratch_->take(wire_, 1, slices[i].size());
      if (local > 1) link_->run(device::SumRows{sum, staged_[i]});
      add(Way::send, owner, sum);
    }
  }
  flush();

  for (size_t i = 0; i < slices.size(); ++i) {
    const Slice& slice = slices[i];
    if (slice.owner != rank_) continue;
    const Tensor sum = slice.rows ? scratch_->take(DType::f32, 1, slice.size()) : slice.total;
    link_->run(device::SumRows{sum, staged_[i]});
    if (slice.rows) link_->run(device::Copy{.out = slice.total, .in = shaped_for(slice, sum), .out_rows = slice.rows});
  }
}

void Router::spread(std::span<const Slice> slices) {
  const device::Arena::Scope scope(*scratch_);
  staged_.clear();

  // The owner sends to its neighbours, and to its deputy on each other host.
  for (const Slice& slice : slices) {
    const int owner = slice.owner;
    const Tensor packed =
        staged_.emplace_back(slice.rows ? scratch_->take(slice.values.type, 1, slice.size()) : slice.values);
    if (owner == rank_) {
      if (slice.rows) link_->run(packing(slice, packed));
      for (int host = 0; host < topology_.hosts(); ++host) {
        if (host != host_) add(Way::send, topology_.deputy(host, owner), packed);
      }
      send_to_neighbours(packed);
    } else if (deputy(owner) == rank_ || deputy(owner) == owner) {
      add(Way::receive, owner, packed);
    }
  }
  flush();

  // The deputies pass it on.
  for (size_t i = 0; i < slices.size(); ++i) {
    const int from = deputy(slices[i].owner);
    if (from == slices[i].owner) continue;
    from == rank_ ? send_to_neighbours(staged_[i]) : add(Way::receive, from, staged_[i]);
  }
  flush();

  for (size_t i = 0; i < slices.size(); ++i) {
    const Slice& slice = slices[i];
    if (!slice.rows || slice.owner == rank_) continue;
    link_->run(device::Copy{.out = slice.values, .in = shaped_for(slice, staged_[i]), .out_rows = slice.rows});
  }
}

void Router::gather_rows(const Tensor& table) {
  for (int peer = 0; peer < topology_.ranks(); ++peer) {
    if (peer == rank_) continue;
    add(Way::send, peer, table.row_range(rank_, 1));
    add(Way::receive, peer, table.row_range(peer, 1));
  }
  flush();
}

void Router::add(Way way, int peer, const Tensor& data) {
  transfers_.push_back({way, peer, data.data, data.bytes()});
  if (way != Way::send) return;
  traffic_.bytes += data.bytes();
  if (topology_.host_of(peer) != host_) traffic_.network_bytes += data.bytes();
}

void Router::send_to_neighbours(const Tensor& data) {
  for (const int peer : neighbours()) {
    if (peer != rank_) add(Way::send, peer, data);
  }
}

void Router::flush() {
  link_->exchange(transfers_);
  transfers_.clear();
}

}  // namespace nmt::comm
