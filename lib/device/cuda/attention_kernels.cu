// Attention within packed sentences, a tile of queries against a tile of keys at a time. Scores never leave the chip.
//
// blockIdx.x is a few sentences, a head, and the chunk of the head's width that the block writes. The blocks along y
// share out the tiles of a long sentence. Every result has one writer, so there are no atomics.
#include <cfloat>
#include <cmath>

#include "device/cuda/attention_place.cuh"
#include "device/cuda/launch.cuh"

namespace nmt::device::cuda {
namespace {

constexpr int forward_tiles = 3, backward_tiles = 4;

// The products of queries and keys are added to the bias, and scaled with it, so it goes in over the scale.
template <class S>
NMT_DEVICE void start_from_bias(Floats* scores, const Tensor& bias, const Place<S>& place, int query_tile,
                                int key_tile) {
  if (!present(bias)) return;
  const int first_offset = -place.sight(false, query_tile, key_tile).first - place.position(query_tile);
  const int rows = static_cast<int>(bias.rows);
  const float over_scale = __fdividef(1, place.scale);
#pragma unroll
  for (int p = 0; p < Tiling<S>::score_packs; ++p) {
    for (int i = 0; i < pack_size; ++i)
      scores[p][i] = *at<float>(bias, bias_row(first_offset + own_col(p) + i, rows), place.head) * over_scale;
  }
}

// out = drop(softmax(scores)) v. Each key tile updates a running maximum and total, and rescales the sum so far.
template <class S>
NMT_DEVICE void attend(const Attention& op, const Place<S>& place, int query_tile) {
  using Tiles = Tiling<S>;
  S *const q = Tiles::tile(0), *const k = Tiles::tile(1), *const v = Tiles::tile(2), *const weights = k;
  const Window queries = place.queries(query_tile, place.chunk);
  const bool is_query = own_row() < queries.rows;
  const Dropper drop(op.dropout, is_query ? Dropper::key(op.dropout, queries.first_row + own_row()) : 0);
  Floats out[Tiles::chunk_packs]{};
  float most = -FLT_MAX, total = 0;
#pragma unroll 1
  for (int key_tile = 0; key_tile < place.key_tiles && !(op.causal && key_tile > query_tile); ++key_tile) {
    const Window keys = place.keys(key_tile, place.chunk);
    Floats scores[Tiles::score_packs]{};
    start_from_bias(scores, op.scoring.bias, place, query_tile, key_tile);
#pragma unroll 1
    for (int turn = 0; turn < place.chunks; ++turn) {
      const Window part = place.keys(key_tile, place.chunk_at(turn));
      const TilePart<S> q_part(op.q, place.queries(query_tile, place.chunk_at(turn))), k_part(op.k, part);
      const TilePart<S> v_part(op.v, part);
      q_part.put(q), k_part.put(k), v_part.put(v);
      add_product<false, true>(scores, q, k, {queries.rows, keys.rows, part.cols});
    }
    const Sight sight = place.sight(op.causal, query_tile, key_tile);
    const float before = most;
#pragma unroll
    for (int p = 0; p < Tiles::score_packs; ++p) {
      for (int i = 0; i < pack_size; ++i) {
        scores[p][i] = sight.has(own_col(p) + i) ? scores[p][i] * place.scale : -INFINITY;
        most = fmaxf(most, scores[p][i]);
      }
    }
    most = reduce_lanes(most, row_owners, Larger{});
    const float shrink = __expf(before - most);
    total *= shrink;
#pragma unroll
    for (int p = 0; p < Tiles::score_packs; ++p) {
      Floats powers{};
      if (sight.has_some_of(p)) {
        for (int i = 0; i < pack_size; ++i) total += powers[i] = __expf(scores[p][i] - most);
        powers = drop(powers, sight.element(place.head, p));
      }
      store_whole(weights + own_row() * Tiles::pitch + own_col(p), narrow<S>(powers));
    }
    for (Floats& pack : out) {
      for (float& value : pack.values) value *= shrink;
    }
    add_product<false, false>(out, weights, v, {queries.rows, keys.cols, keys.rows});
  }
  total = reduce_lanes(total, row_owners, Plus{});
  write_window<S>(op.out, queries, out, __fdividef(1, total));
  if (is_query && own_col(0) == 0 && place.chunk == 0) {
    *at<float>(op.log_sums, queries.first_row + own_row(), place.head) = most + logf(total);
  }
}

template <class S>
__global__ void __launch_bounds__(Tiling<S>::threads, 2) attention(const Attention op, const int block_sentences) {
  if constexpr (can_multiply<S>) {
    for (Place<S>& place = place_of_block<S>(op, forward_tiles, block_sentences); place.take_next();) {
#pragma unroll 1
      for (unsigned tile = blockIdx.y; static_cast<int>(tile) < place.query_tiles; tile += gridDim.y)
        attend(op, place, tile);
    }
  }
}

// For one pair of tiles, with P the softmax and dP = drop(d_out v'): weights = drop(P), and d_scores = P (dP - delta).
// delta is the sum of P dP over all keys. Where they span several tiles it is found as d_out . out, which equals it.
// Leaves the block's chunk of q, k and d_out in tiles 0 to 2.
template <class S>
NMT_DEVICE void score_gradients(const AttentionBackward& op, const Place<S>& place, int query_tile, int key_tile,
                                Pack<S>* weights, Pack<S>* d_scores) {
  using Tiles = Tiling<S>;
  const Attention& forward = op.forward;
  const int row = place.span.first_query + query_tile * Tiles::rows + own_row();
  if (own_col(0) == 0 && place.has_query(query_tile))
    place.parked[own_row()] = {*at<float>(forward.log_sums, row, place.head), Dropper::key(forward.dropout, row)};
  Floats p[Tiles::score_packs]{}, d_p[Tiles::score_packs]{};
  start_from_bias(p, forward.scoring.bias, place, query_tile, key_tile);
  float delta = 0;
#pragma unroll 1
  for (int turn = 0; turn < place.chunks; ++turn) {
    const Window queries = place.queries(query_tile, place.chunk_at(turn));
    const Window keys = place.keys(key_tile, place.chunk_at(turn));
    const TilePart<S> q(forward.q, queries), k(forward.k, keys), d_out(op.d_out, queries), v(forward.v, keys);
    q.put(Tiles::tile(0)), k.put(Tiles::tile(1)), d_out.put(Tiles::tile(2)), v.put(Tiles::tile(3));
    if (place.key_tiles > 1) {
      const TilePart<S> out(forward.out, queries);
      for (int pack = 0; pack < Tiles::chunk_packs; ++pack) {
        const Floats a = widen(out.packs[pack]), b = widen(d_out.packs[pack]);
        for (int i = 0; i < pack_size; ++i) delta += a[i] * b[i];
      }
    }
    add_product<false, true>(p, Tiles::tile(0), Tiles::tile(1), {queries.rows, keys.rows, keys.cols});
    add_product<false, true>(d_p, Tiles::tile(2), Tiles::tile(3), {queries.rows, keys.rows, keys.cols});
  }
  const Sight sight = place.sight(forward.causal, query_tile, key_tile);
  const float log_sum = place.parked[own_row()].log_sum;
  const Dropper drop(forward.dropout, place.parked[own_row()].dropout_key);
#pragma unroll
  for (int pack = 0; pack < Tiles::score_packs; ++pack) {
    Floats factors;
    for (int i = 0; i < pack_size; ++i) factors[i] = 1;
    if (sight.has_some_of(pack)) factors = drop(factors, sight.element(place.head, pack));
    for (int i = 0; i < pack_size; ++i) {
      const bool seen = sight.has(own_col(pack) + i);
      p[pack][i] = seen ? __expf(p[pack][i] * place.scale - log_sum) : 0;
      d_p[pack][i] = seen ? d_p[pack][i] * factors[i] : 0;
      if (place.key_tiles == 1) delta += p[pack][i] * d_p[pack][i];
      factors[i] *= p[pack][i];
    }
    weights[pack] = narrow<S>(factors);
  }
  delta = reduce_lanes(delta, row_owners, Plus{});
  for (int pack = 0; pack < Tiles::score_packs; ++pack) {
    for (int i = 0; i < pack_size; ++i) p[pack][i] *= d_p[pack][i] - delta;
    d_scores[pack] = narrow<S>(p[pack]);
  }
}

// A block leaves its part of the bias's gradient in `parts`. Those that differ only in their head share a row, which is
// laid out like the bias. Only those of chunk 0 have a part.
template <class S>
NMT_DEVICE float& bias_part(const AttentionBackward& op, const Tensor& parts, const Place<S>& place, int bias_row) {
  return *at<float>(parts, place.group * gridDim.y + blockIdx.y, bias_row * op.forward.heads + place.head);
}

// Adds a tile of d_scores to it. First each thread sums a diagonal, and then the diagonals of some rows of the bias:
// one, or for the first and last row all that lie beyond. `first_offset` is that of the tile's first key from its first
// query.
template <class S>
NMT_DEVICE void add_bias_gradient(const AttentionBackward& op, const Tensor& parts, const Place<S>& place,
                                  const S* d_scores, int first_offset) {
  constexpr int side = Tiling<S>::rows, count = 2 * side - 1;
  const int own = static_cast<int>(threadIdx.x), rows = static_cast<int>(op.d_bias.rows);
  if (own < count) {
    const int shift = own - (side - 1);
    float sum = 0;
#pragma unroll 4
    for (int query = 0; query < side; ++query) {
      if (static_cast<unsigned>(query + shift) < side)
        sum += static_cast<float>(d_scores[query * (Tiling<S>::pitch + 1) + shift]);
    }
    place.diagonals[own] = sum;
  }
  __syncthreads();
#pragma unroll 1
  for (int row = own; row < rows; row += Tiling<S>::threads) {
    const int diagonal = row - rows / 2 - first_offset + side - 1;
    const int first = row == 0 ? 0 : max(diagonal, 0), last = row == rows - 1 ? count - 1 : min(diagonal, count - 1);
    float sum = 0;
#pragma unroll 1
    for (int i = first; i <= last; ++i) sum += place.diagonals[i];
    if (first <= last) bias_part(op, parts, place, row) += sum;
  }
}

// d_v = weights' d_out, d_k = scale d_scores' q, and d_q = scale d_scores k. The first jobs each own a tile of keys,
// and walk the queries. With one such tile, as most sentences have, that also gives d_q. Otherwise further jobs each
// own a tile of queries, and walk the keys.
template <class S>
NMT_DEVICE void attend_backward(const AttentionBackward& op, const Tensor& parts, const Place<S>& place, int job) {
  using Tiles = Tiling<S>;
  S *const q = Tiles::tile(0), *const k = Tiles::tile(1), *const d_out = Tiles::tile(2), *const spare = Tiles::tile(3);
  const auto put_spare = [&](const Pack<S>* packs) {
    for (int p = 0; p < Tiles::score_packs; ++p) store_whole(spare + own_row() * Tiles::pitch + own_col(p), packs[p]);
  };
  const bool owns_keys = job < place.key_tiles;
  const int owned = owns_keys ? job : job - place.key_tiles;
  Floats d_owned[Tiles::chunk_packs]{}, d_v[Tiles::chunk_packs]{};
#pragma unroll 1
  for (int other = 0; other < (owns_keys ? place.query_tiles : place.key_tiles); ++other) {
    const int query_tile = owns_keys ? other : owned, key_tile = owns_keys ? owned : other;
    if (op.forward.causal && key_tile > query_tile) continue;
    Pack<S> weights[Tiles::score_packs], d_scores[Tiles::score_packs];
    score_gradients(op, place, query_tile, key_tile, weights, d_scores);
    const Window queries = place.queries(query_tile, place.chunk), keys = place.keys(key_tile, place.chunk);
    if (owns_keys) {
      put_spare(weights);
      add_product<true, false>(d_v, spare, d_out, {keys.rows, keys.cols, queries.rows});
    }
    put_spare(d_scores);
    if (!owns_keys) {
      add_product<false, false>(d_owned, spare, k, {queries.rows, keys.cols, keys.rows});
      continue;
    }
    add_product<true, false>(d_owned, spare, q, {keys.rows, keys.cols, queries.rows});
    if (present(parts) && place.chunk == 0)
      add_bias_gradient(op, parts, place, spare, (key_tile - query_tile) * Tiles::rows);
    if (place.key_tiles > 1) continue;
    Floats d_q[Tiles::chunk_packs]{};
    add_product<false, false>(d_q, spare, k, {queries.rows, keys.cols, keys.rows});
    write_window<S>(op.d_q, queries, d_q, place.scale);
  }
  if (!owns_keys) return write_window<S>(op.d_q, place.queries(owned, place.chunk), d_owned, place.scale);
  write_window<S>(op.d_k, place.keys(owned, place.chunk), d_owned, place.scale);
  write_window<S>(op.d_v, place.keys(owned, place.chunk), d_v, 1);
}

// Volta's tensor cores need more registers than two blocks would leave them.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 700
constexpr int backward_blocks = 1;
#else
constexpr int backward_blocks = 2;
#endif

template <class S>
__global__ void __launch_bounds__(Tiling<S>::threads, backward_blocks)
    attention_backward(const AttentionBackward op, const Tensor bias_parts, const int block_sentences) {
  if constexpr (can_multiply<S>) {
    Place<S>& place = place_of_block<S>(op.forward, backward_tiles, block_sentences);
    const int bias_rows = present(bias_parts) && place.chunk == 0 ? static_cast<int>(op.d_bias.rows) : 0;
#pragma unroll 1
    for (int row = static_cast<int>(threadIdx.x); row < bias_rows; row += Tiling<S>::threads)
      bias_part(op, bias_parts, place, row) = 0;
    while (place.take_next()) {
      const unsigned jobs = place.key_tiles == 1 ? 1 : place.key_tiles + place.query_tiles;
#pragma unroll 1
      for (unsigned job = blockIdx.y; job < jobs; job += gridDim.y) attend_backward(op, bias_parts, place, job);
    }
  }
}

// Calls body(a value of the tiles' type). It goes by the code that runs, which may be older than the GPU.
template <class Body>
void with_tile_type(const Queue& queue, DType type, const Body& body) {
  const int capability = queue.gpu().takes(Path::tensor_cores) ? queue.gpu().code_capability : 0;
  if (type == DType::bf16 && capability >= 80) return body(__nv_bfloat16{});
  if (type == DType::f16 && capability >= 70) return body(__half{});
  body(float{});
}

int64_t blocks_of_a_sentence(const Attention& op) { return op.heads * divide_up(op.q.cols / op.heads, chunk_cols); }

// Enough to fill about two tiles, unless they are too long to share one, or that would leave multiprocessors idle.
template <class S>
int block_sentences(const Queue& queue, const Attention& op) {
  const int64_t keys = std::min<int64_t>(op.most_keys, divide_up(op.k.rows, op.spans.rows));
  const int64_t length = std::max(divide_up(op.q.rows, op.spans.rows), keys);
  if (4 * length > 3 * Tiling<S>::rows) return 1;
  const int64_t spare = divide_up(op.spans.rows * blocks_of_a_sentence(op), 2 * queue.gpu().multiprocessors);
  return static_cast<int>(std::min<int64_t>({2 * Tiling<S>::rows / length, spare, most_block_sentences}));
}

// A block takes up to two jobs, as the blocks that a short sentence leaves idle cost time too.
template <class S>
Grid attention_grid(const Attention& op, int sentences, int64_t most_jobs, int tiles) {
  return {extent(divide_up(op.spans.rows, sentences) * blocks_of_a_sentence(op), divide_up(most_jobs, 2)),
          extent(Tiling<S>::threads), Tiling<S>::shared_bytes(tiles) + int64_t{sizeof(Place<S>)}};
}

// Of one product, for sentences of equal length.
double product_flops(const Attention& op) {
  return 2 * static_cast<double>(op.q.size()) * static_cast<double>(op.k.rows) / static_cast<double>(op.spans.rows);
}

}  // namespace

void run(Queue& queue, const Attention& op) {
  with_tile_type(queue, op.q.type, [&]<class S>(S) {
    const int sentences = block_sentences<S>(queue, op);
    launch(queue,
           {"attention",
            {op.q, op.k, op.v, op.spans, op.dropout.row_keys, op.scoring.bias},
            {op.out, op.log_sums},
            2 * product_flops(op)},
           attention_grid<S>(op, sentences, divide_up(op.most_queries, Tiling<S>::rows), forward_tiles), attention<S>,
           op, sentences);
  });
}

void run(Queue& queue, const AttentionBackward& op) {
  const Attention& in = op.forward;
  with_tile_type(queue, in.q.type, [&]<class S>(S) {
    const int sentences = block_sentences<S>(queue, in);
    const int64_t key_tiles = divide_up(in.most_keys, Tiling<S>::rows);
    const int64_t jobs = key_tiles == 1 ? 1 : key_tiles + divide_up(in.most_queries, Tiling<S>::rows);
    Grid grid = attention_grid<S>(in, sentences, jobs, backward_tiles);
    Tensor parts;
    // It takes several launches only if the parts of the bias's gradient would overfill the backlog's room.
    int64_t at_once = in.spans.rows;
    if (op.d_bias) {
      const int64_t most_parts = std::max<int64_t>(Backlog::room_floats / round_up(op.d_bias.size(), 64), 1);
      grid.blocks.y = std::min<int64_t>(grid.blocks.y, most_parts);
      at_once = most_parts / grid.blocks.y * sentences;
    }
    for (int64_t first = 0; first < in.spans.rows; first += at_once) {
      AttentionBackward some = op;
      some.forward.spans = in.spans.row_range(first, std::min(at_once, in.spans.rows - first));
      const int64_t groups = divide_up(some.forward.spans.rows, sentences);
      grid.blocks.x = groups * blocks_of_a_sentence(in);
      if (op.d_bias) parts = queue.backlog().take_room(groups * grid.blocks.y, op.d_bias.size());
      launch(
          queue,
          {"attention_backward",
           {in.q, in.k, in.v, op.d_out, key_tiles > 1 ? in.out : Tensor{}, in.log_sums, in.spans, in.dropout.row_keys,
            in.scoring.bias},
           {op.d_q, op.d_k, op.d_v, parts},
           5 * product_flops(in) * static_cast<double>(some.forward.spans.rows) / static_cast<double>(in.spans.rows)},
          grid, attention_backward<S>, some, parts, sentences);
      if (op.d_bias) queue.backlog().add_rows(op.d_bias.view(0, 1, op.d_bias.size()), parts);
    }
  });
}

}  // namespace nmt::device::cuda
