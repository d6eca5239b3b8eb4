// Where a block of an attention kernel is: its head, and the sentence, or the short sentences, now in its tiles.
//
// Short sentences that follow each other are packed into one tile as if they were one, and each query sees only the
// keys of its own. All this is kept in shared memory, after the tiles, as the kernels have no registers to spare.
#pragma once

#include "device/cuda/tile.cuh"

namespace nmt::device::cuda {

constexpr int most_block_sentences = 16;

// The keys of a tile that one thread's query sees.
struct Sight {
  int first;  // the column of its sentence's first key, which is negative in a later tile
  int count;

  NMT_DEVICE bool has(int col) const { return static_cast<unsigned>(col - first) < static_cast<unsigned>(count); }
  NMT_DEVICE bool has_some_of(int pack) const {
    return own_col(pack) + pack_size > first && own_col(pack) - first < count;
  }
  NMT_DEVICE uint32_t element(int head, int pack) const { return attention_element(head, own_col(pack) - first); }
};

template <class S>
struct Place {
  enum : int { tile = Tiling<S>::rows };
  // A sentence, counted from the start of `span`.
  struct Member {
    int first_query, first_key, keys;
  };

  AttentionSpan span;  // of all that is now in the tiles
  int group;           // which run of sentences the block has
  int width, chunks, head, chunk, query_tiles, key_tiles;
  float scale;
  bool is_biased;
  int listed, taken;
  AttentionSpan list[most_block_sentences];
  Member member_of_row[tile];
  // What the backward pass loads early and needs late.
  mutable struct {
    float log_sum;
    uint32_t dropout_key;
  } parked[tile];
  mutable float diagonals[2 * tile];  // sums of the gradients of a tile's scores, from the lowest offset up

  NMT_DEVICE static Place& after(int tiles) { return *reinterpret_cast<Place*>(Tiling<S>::tile(tiles)); }

  // The whole block calls these two: the first to name its sentences, and the second until they are all done.
  NMT_DEVICE void begin(const Attention& op, int own_group, int most_sentences, int own_head, int own_chunk) {
    const int first_sentence = own_group * most_sentences;
    const int sentences = min(most_sentences, static_cast<int>(op.spans.rows) - first_sentence);
    const int thread = static_cast<int>(threadIdx.x);
    if (thread < sentences) list[thread] = static_cast<const AttentionSpan*>(op.spans.data)[first_sentence + thread];
    if (thread == 0) {
      width = static_cast<int>(op.q.cols) / op.heads, chunks = (width + chunk_cols - 1) / chunk_cols;
      group = own_group, head = own_head, chunk = own_chunk, listed = sentences, taken = 0;
      is_biased = present(op.scoring.bias);
      scale = op.scoring.scaled ? rsqrtf(static_cast<float>(width)) : 1;
    }
    __syncthreads();
  }

  NMT_DEVICE bool take_next() {
    const int thread = static_cast<int>(threadIdx.x);
    int next = taken;
    const bool any = next < listed;
    AttentionSpan joined = list[any ? next++ : 0];
    Member own{0, 0, joined.keys};
#pragma unroll 1
    for (; next < listed && can_join(joined, list[next]); ++next) {
      if (thread >= joined.queries) own = {joined.queries, joined.keys, list[next].keys};
      joined.queries += list[next].queries, joined.keys += list[next].keys;
    }
    __syncthreads();
    if (!any) return false;
    if (thread < tile) member_of_row[thread] = own;
    if (thread == 0) {
      span = joined, taken = next;
      query_tiles = (joined.queries + tile - 1) / tile, key_tiles = (joined.keys + tile - 1) / tile;
    }
    __syncthreads();
    return true;
  }

  // With a bias, each diagonal of the tile must have one offset between key and query.
  NMT_DEVICE bool can_join(const AttentionSpan& a, const AttentionSpan& b) const {
    return b.first_query == a.first_query + a.queries && b.first_key == a.first_key + a.keys &&
           a.queries + b.queries <= tile && a.keys + b.keys <= tile && (!is_biased || a.queries == a.keys);
  }

  // The chunks in an order that ends with the block's own, which thus stays in the tiles.
  NMT_DEVICE int chunk_at(int turn) const { return chunk + 1 + turn - (chunk + 1 + turn < chunks ? 0 : chunks); }

  NMT_DEVICE Window window(int first, int count, int index, int which_chunk) const {
    return {first + index * tile, min(int{tile}, count - index * tile), head * width + which_chunk * chunk_cols,
            min(chunk_cols, width - which_chunk * chunk_cols)};
  }
  NMT_DEVICE Window queries(int index, int which) const { return window(span.first_query, span.queries, index, which); }
  NMT_DEVICE Window keys(int index, int which) const { return window(span.first_key, span.keys, index, which); }

  NMT_DEVICE bool has_query(int query_tile) const { return query_tile * tile + own_row() < span.queries; }
  // Of this thread's query, in its own sentence.
  NMT_DEVICE int position(int query_tile) const {
    return query_tile * tile + own_row() - member_of_row[own_row()].first_query;
  }
  NMT_DEVICE Sight sight(bool causal, int query_tile, int key_tile) const {
    const Member& own = member_of_row[own_row()];
    const int count = causal ? min(position(query_tile) + 1, own.keys) : own.keys;
    return {own.first_key - key_tile * tile, has_query(query_tile) ? count : 0};
  }
};

// blockIdx.x is a run of `sentences`, a head, and a chunk.
template <class S>
NMT_DEVICE Place<S>& place_of_block(const Attention& op, int tiles, int sentences) {
  const int block = static_cast<int>(blockIdx.x);
  const int chunks = (static_cast<int>(op.q.cols) / op.heads + chunk_cols - 1) / chunk_cols;
  Place<S>& place = Place<S>::after(tiles);
  place.begin(op, block / chunks / op.heads, sentences, block / chunks % op.heads, block % chunks);
  return place;
}

}  // namespace nmt::device::cuda
