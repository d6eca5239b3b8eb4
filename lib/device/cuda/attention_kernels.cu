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

// d_v = weights' d_out, d_k = scale d_scores' q, and d_q = scale d_scores k. The first jobs each own a tile of keys,
// and walk the queries. With one such tile, as most sentences have, that also gives d_q. Otherwise further jobs each
// own a tile of queries, and walk the keys.
template <class S>
NMT_DEVICE void attend_backward(const AttentionBackward& op, const Place<S>& place, int job) {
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
    attention_backward(const AttentionBackward op, const int block_sentences) {
  if constexpr (can_multiply<S>) {
    for (Place<S>& place = place_of_block<S>(op.forward, backward_tiles, block_sentences); place.take_next();) {
      const unsigned jobs = place.key_tiles == 1 ? 1 : place.key_tiles + place.query_tiles;
#pragma unroll 1
      for (unsigned job = blockIdx.y; job < jobs; job += gridDim.y) attend_backward(op, place, job);
    }
  }
}

// The sum of a tile's d_scores that have row `row` of the bias: a diagonal, or for the first and last row a corner.
template <class S>
NMT_DEVICE float sum_diagonal(const S* d_scores, int row, int rows, int first_offset) {
  constexpr int side = Tiling<S>::rows;
  float sum = 0;
#pragma unroll 1
  for (int query = 0; query < side; ++query) {
    const int key = row - rows / 2 - first_offset + query, last = row == rows - 1 ? side - 1 : min(key, side - 1);
#pragma unroll 1
    for (int col = row == 0 ? 0 : max(key, 0); col <= last; ++col)
      sum += static_cast<float>(d_scores[query * Tiling<S>::pitch + col]);
  }
  return sum;
}

// The bias's gradient, from d_scores computed anew. Block (x, y) takes head y of every gridDim.x-th sentence, and
// leaves its sums in row x of `parts`. Each thread owns some rows of the bias.
template <class S>
__global__ void __launch_bounds__(Tiling<S>::threads, 1)
    attention_bias_backward(const AttentionBackward op, const Tensor parts) {
  if constexpr (can_multiply<S>) {
    using Tiles = Tiling<S>;
    S* const spare = Tiles::tile(3);
    const int rows = static_cast<int>(op.d_bias.rows), head = static_cast<int>(blockIdx.y),
              own = static_cast<int>(threadIdx.x);
    const auto sum_of_row = [&](int row) { return at<float>(parts, blockIdx.x, row * op.forward.heads + head); };
    for (int row = own; row < rows; row += Tiles::threads) *sum_of_row(row) = 0;
#pragma unroll 1
    for (int64_t sentence = blockIdx.x; sentence < op.forward.spans.rows; sentence += gridDim.x) {
      Place<S>& place = Place<S>::after(backward_tiles);
      place.begin(op.forward, static_cast<int>(sentence), 1, head, 0);
      place.take_next();
      const int key_tiles = place.key_tiles, pairs = place.query_tiles * key_tiles;
#pragma unroll 1
      for (int pair = 0; pair < pairs; ++pair) {
        const int query_tile = pair / key_tiles, key_tile = pair % key_tiles;
        if (op.forward.causal && key_tile > query_tile) continue;
        Pack<S> weights[Tiles::score_packs], d_scores[Tiles::score_packs];
        score_gradients(op, place, query_tile, key_tile, weights, d_scores);
        for (int p = 0; p < Tiles::score_packs; ++p)
          store_whole(spare + own_row() * Tiles::pitch + own_col(p), d_scores[p]);
        __syncthreads();
        for (int row = own; row < rows; row += Tiles::threads)
          *sum_of_row(row) += sum_diagonal(spare, row, rows, (key_tile - query_tile) * Tiles::rows);
        __syncthreads();
      }
    }
  }
}

// Calls body(a value of the tiles' type). It goes by the code that runs, which may be older than the GPU.
template <class Body>
void with_tile_type(const Queue& queue, DType type, const Body& body) {
  if (type == DType::bf16 && queue.gpu().code_capability >= 80) return body(__nv_bfloat16{});
  if (type == DType::f16 && queue.gpu().code_capability >= 70) return body(__half{});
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
    launch(queue,
           {"attention_backward",
            {in.q, in.k, in.v, op.d_out, key_tiles > 1 ? in.out : Tensor{}, in.log_sums, in.spans, in.dropout.row_keys,
             in.scoring.bias},
            {op.d_q, op.d_k, op.d_v},
            5 * product_flops(in)},
           attention_grid<S>(in, sentences, jobs, backward_tiles), attention_backward<S>, op, sentences);
    if (!op.d_bias) return;
    const int64_t blocks = std::min(in.spans.rows, divide_up(4 * queue.gpu().multiprocessors, in.heads));
    const Tensor parts = queue.backlog().take_room(blocks, op.d_bias.size());
    Grid grid = attention_grid<S>(in, 1, 1, backward_tiles);
    grid.blocks = extent(blocks, in.heads);
    launch(queue,
           {"attention_bias_backward",
            {in.q, in.k, in.v, op.d_out, in.out, in.log_sums, in.spans, in.dropout.row_keys, in.scoring.bias},
            {parts},
            2 * product_flops(in)},
           grid, attention_bias_backward<S>, op, parts);
    queue.backlog().add_rows(op.d_bias.view(0, 1, op.d_bias.size()), parts);
  });
}

}  // namespace nmt::device::cuda
