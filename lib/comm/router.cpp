#include "comm/router.h"

namespace nmt {
namespace {

using Way = Transfer::Way;

// A row of packed values, seen in the shape that the segment's Copy needs.
Tensor shaped_for(const Segment& segment, const Tensor& packed) {
  return packed.view(0, segment.size() / segment.values.cols, segment.values.cols);
}

Copy packing(const Segment& segment, const Tensor& packed) {
  return {.out = shaped_for(segment, packed), .in = segment.values, .in_rows = segment.rows};
}

}  // namespace

Router::Router(Cluster& cluster, Device& device, DType wire)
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
  return ((versions_held(owner) + 1) * size_of(wire_) + (has_rows ? size_of(DType::f32) : 0)) * size + 1024;
}

void Router::reduce(std::span<const Segment> segments) {
  const Arena::Scope scope(*scratch_);
  const int64_t local = std::ssize(neighbours());
  staged_.clear();

  // Within the host, everything goes to the owner's deputy, which keeps a row for each neighbour.
  for (const Segment& segment : segments) {
    const Tensor versions = staged_.emplace_back(scratch_->take(wire_, versions_held(segment.owner), segment.size()));
    const bool collects = deputy(segment.owner) == rank_;
    link_->run(packing(segment, versions.row_range(collects ? topology_.local_rank(rank_) : 0, 1)));
    if (!collects) add(Way::send, deputy(segment.owner), versions);
    for (int64_t i = 0; collects && i < local; ++i) {
      if (neighbours()[i] != rank_) add(Way::receive, neighbours()[i], versions.row_range(i, 1));
    }
  }
  flush();

  // Each other host's sum goes to the owner, which keeps a row for each of those too.
  for (size_t i = 0; i < segments.size(); ++i) {
    const int owner = segments[i].owner;
    if (owner == rank_) {
      for (int host = 0; host < topology_.hosts(); ++host) {
        if (host == host_) continue;
        add(Way::receive, topology_.deputy(host, owner),
            staged_[i].row_range(local + host - (host > host_ ? 1 : 0), 1));
      }
    } else if (deputy(owner) == rank_) {
      const Tensor sum = local == 1 ? staged_[i] : scratch_->take(wire_, 1, segments[i].size());
      if (local > 1) link_->run(SumRows{sum, staged_[i]});
      add(Way::send, owner, sum);
    }
  }
  flush();

  for (size_t i = 0; i < segments.size(); ++i) {
    const Segment& segment = segments[i];
    if (segment.owner != rank_) continue;
    const Tensor sum = segment.rows ? scratch_->take(DType::f32, 1, segment.size()) : segment.total;
    link_->run(SumRows{sum, staged_[i]});
    if (segment.rows) link_->run(Copy{.out = segment.total, .in = shaped_for(segment, sum), .out_rows = segment.rows});
  }
}

void Router::spread(std::span<const Segment> segments) {
  const Arena::Scope scope(*scratch_);
  staged_.clear();

  // The owner sends to its neighbours, and to its deputy on each other host.
  for (const Segment& segment : segments) {
    const int owner = segment.owner;
    const Tensor packed =
        staged_.emplace_back(segment.rows ? scratch_->take(segment.values.type, 1, segment.size()) : segment.values);
    if (owner == rank_) {
      if (segment.rows) link_->run(packing(segment, packed));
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
  for (size_t i = 0; i < segments.size(); ++i) {
    const int from = deputy(segments[i].owner);
    if (from == segments[i].owner) continue;
    from == rank_ ? send_to_neighbours(staged_[i]) : add(Way::receive, from, staged_[i]);
  }
  flush();

  for (size_t i = 0; i < segments.size(); ++i) {
    const Segment& segment = segments[i];
    if (!segment.rows || segment.owner == rank_) continue;
    link_->run(Copy{.out = segment.values, .in = shaped_for(segment, staged_[i]), .out_rows = segment.rows});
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

}  // namespace nmt
