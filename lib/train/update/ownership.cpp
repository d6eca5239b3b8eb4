#include "train/update/ownership.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "device/tensor.h"

namespace nmt::train {
namespace {

// A bucket ends with the first stage at which it is worth a message, and has enough chunks to load every link alike.
std::vector<Bucket> cut_buckets(const model::ParameterLayout& layout, const comm::Topology& topology) {
  constexpr int64_t least_size = 1 << 16;
  const int64_t links = topology.hosts() > 1 ? topology.hosts() : topology.ranks();
  std::vector<model::NamedParam> tensors = layout.tensors();
  std::erase_if(tensors, [](const model::Param& tensor) { return tensor.is_base; });
  std::vector<Bucket> buckets;
  int64_t start = 0, largest = 0;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const model::NamedParam& tensor = tensors[i];
    if (tensor.name == layout.input_embedding().name || tensor.frozen) continue;
    const bool full =
        links > 1 && largest > 0 && tensor.gradient_offset - start >= std::max(least_size, links * largest);
    if (buckets.empty() || (full && tensor.stage != tensors[i - 1].stage)) {
      buckets.push_back({tensor.stage, {}});
      start = tensor.gradient_offset;
      largest = 0;
    }
    std::vector<Chunk>& chunks = buckets.back().chunks;
    if (chunks.empty() || chunks.back().offset + chunks.back().size != tensor.offset ||
        (tensor.role != model::Role::vector && largest > 0))
      chunks.push_back({tensor.offset, 0, 0, tensor.gradient_offset});
    chunks.back().size = (i + 1 < tensors.size() ? tensors[i + 1].offset : layout.size()) - chunks.back().offset;
    if (tensor.role != model::Role::vector) largest = std::max(largest, tensor.size());
  }
  return buckets;
}

// Largest first, each to the rank with the least so far on the host with the least for its number of ranks.
void assign_owners(std::vector<Chunk>& chunks, const comm::Topology& topology, std::vector<int64_t>& loads) {
  std::vector<Chunk*> by_size;
  by_size.reserve(chunks.size());
  for (Chunk& chunk : chunks) by_size.push_back(&chunk);
  std::ranges::stable_sort(by_size, std::greater(), &Chunk::size);
  for (Chunk* chunk : by_size) {
    double least = std::numeric_limits<double>::infinity();
    for (int host = 0; host < topology.hosts(); ++host) {
      const std::vector<int>& ranks = topology.ranks_on(host);
      double load = 0;
      for (const int rank : ranks) load += static_cast<double>(loads[rank]) / static_cast<double>(ranks.size());
      if (load >= least) continue;
      least = load;
      chunk->owner = *std::min_element(ranks.begin(), ranks.end(), [&](int a, int b) { return loads[a] < loads[b]; });
    }
    loads[chunk->owner] += chunk->size;
  }
}

void merge_neighbours(std::vector<Chunk>& chunks) {
  std::vector<Chunk> merged;
  for (const Chunk& chunk : chunks) {
    if (!merged.empty() && merged.back().owner == chunk.owner &&
        merged.back().offset + merged.back().size == chunk.offset) {
      merged.back().size += chunk.size;
    } else {
      merged.push_back(chunk);
    }
  }
  chunks = std::move(merged);
}

// What each rank lacks of an equal share. A rank with more than its share makes its host's other ranks take less, as a
// host's traffic follows what its ranks own together.
std::vector<int64_t> lacks_of(const std::vector<int64_t>& loads, int64_t level, const comm::Topology& topology) {
  std::vector<int64_t> lacks(loads.size());
  for (int host = 0; host < topology.hosts(); ++host) {
    int64_t of_host = 0, of_ranks = 0;
    for (const int rank : topology.ranks_on(host)) {
      lacks[rank] = std::max<int64_t>(level - loads[rank], 0);
      of_host += level - loads[rank];
      of_ranks += lacks[rank];
    }
    const double part = of_host > 0 ? static_cast<double>(of_host) / static_cast<double>(of_ranks) : 0;
    for (const int rank : topology.ranks_on(host))
      lacks[rank] = std::llround(std::ceil(part * static_cast<double>(lacks[rank])));
  }
  return lacks;
}

// Gives each rank rows in proportion to what it lacks.
std::vector<Chunk> level_with(const model::Param& table, const std::vector<int64_t>& loads,
                              const comm::Topology& topology) {
  const int64_t level = divide_up(std::accumulate(loads.begin(), loads.end(), table.size()), std::ssize(loads));
  const std::vector<int64_t> lacks = lacks_of(loads, level, topology);
  const int64_t total_lack = std::reduce(lacks.begin(), lacks.end());
  int64_t lack_so_far = 0, row = 0;
  std::vector<Chunk> chunks;
  for (int rank = 0; rank < std::ssize(loads); ++rank) {
    lack_so_far += lacks[rank];
    const int64_t end = table.rows * lack_so_far / total_lack;
    if (end > row)
      chunks.push_back(
          {table.offset + row * table.cols, (end - row) * table.cols, rank, table.gradient_offset + row * table.cols});
    row = end;
  }
  return chunks;
}

}  // namespace

Ownership::Ownership(const model::ParameterLayout& layout, const comm::Topology& topology)
    : buckets_(cut_buckets(layout, topology)), share_sizes_(topology.ranks()) {
  std::vector<int64_t> loads(topology.ranks());
  for (Bucket& bucket : buckets_) {
    assign_owners(bucket.chunks, topology, loads);
    merge_neighbours(bucket.chunks);
  }
  if (!layout.input_embedding().frozen) embedding_ = level_with(layout.input_embedding(), loads, topology);

  std::vector<Chunk*> in_order;
  for (Chunk& chunk : embedding_) in_order.push_back(&chunk);
  for (Bucket& bucket : buckets_) {
    for (Chunk& chunk : bucket.chunks) in_order.push_back(&chunk);
  }
  std::ranges::sort(in_order, {}, &Chunk::offset);
  // With the layout's own alignment, a lone rank's share is the gradient buffer itself.
  for (Chunk* chunk : in_order) {
    chunk->share_offset = share_sizes_[chunk->owner];
    share_sizes_[chunk->owner] += round_up(chunk->size, model::ParameterLayout::alignment);
    chunks_.push_back(*chunk);
  }
}

}  // namespace nmt::train
