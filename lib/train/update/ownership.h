// Divides the parameters into buckets that travel together, and into the shares that each rank keeps and updates.
#pragma once

#include <vector>

#include "comm/topology.h"
#include "model/parameters.h"

namespace nmt::train {

// A run of the flat buffers that one rank owns.
struct Chunk {
  int64_t offset, size;
  int owner;
  int64_t gradient_offset;  // where it lies in the gradient buffer
  int64_t share_offset;     // and in the owner's share
};

// Consecutive stages.
struct Bucket {
  int first_stage;
  std::vector<Chunk> chunks;
};

// A chunk holds whole matrices, each with the vectors after it, so an optimizer may treat a matrix as one thing.
// Only the embedding is cut, by rows, and so as to make the shares level.
class Ownership {
 public:
  Ownership(const model::ParameterLayout& layout, const comm::Topology& topology);

  const std::vector<Chunk>& embedding() const { return embedding_; }
  // Of everything but the embedding.
  const std::vector<Bucket>& buckets() const { return buckets_; }
  // All of them, in order. They cover the flat buffer, but for what is frozen and a gap of zeros after the embedding.
  const std::vector<Chunk>& chunks() const { return chunks_; }
  int64_t share_size(int rank) const { return share_sizes_[rank]; }

 private:
  std::vector<Chunk> embedding_;
  std::vector<Bucket> buckets_;
  std::vector<Chunk> chunks_;
  std::vector<int64_t> share_sizes_;
};

}  // namespace nmt::train
