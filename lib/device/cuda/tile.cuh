// The tiles of attention in shared memory, and their products: on tensor cores for 16-bit types, else plain.
//
// A tile has up to 64 columns: a chunk of one head's width, or a score for each key. Four neighbouring threads own a
// row, and each of them every fourth pack of it. Products go through shared memory, where their layout is known.
#pragma once

#include <mma.h>

#include "device/cuda/reduce.cuh"

namespace nmt::device::cuda {

constexpr int chunk_cols = 64, row_owners = 4, fragment_size = 16;

// Whether the code now being compiled can multiply tiles of this type. The simulator's can, whatever the type.
#if defined(__CUDA_ARCH__)
template <class S>
constexpr bool can_multiply = std::is_same_v<S, float> || __CUDA_ARCH__ >= (std::is_same_v<S, __half> ? 700 : 800);
#else
template <class S>
constexpr bool can_multiply = true;
#endif

// S is the type of a tile's elements: that of the tensors, or float for tensors of any type.
template <class S>
struct Tiling {
  static constexpr bool plain = std::is_same_v<S, float>;
  static constexpr int rows = plain ? 32 : 64;  // so that all tiles fit in 48 KB and 64 KB
  static constexpr int threads = rows * row_owners;
  // 16 bytes of padding spread the rows over the banks.
  static constexpr int pitch = chunk_cols + 16 / static_cast<int>(sizeof(S)), product_pitch = chunk_cols + 4;
  static constexpr int score_packs = rows / (row_owners * pack_size),
                       chunk_packs = chunk_cols / (row_owners * pack_size);

  static constexpr int shared_bytes(int tiles) { return rows * (4 * product_pitch + tiles * pitch * sizeof(S)); }
  NMT_DEVICE static float* product() { return reinterpret_cast<float*>(shared_memory); }
  NMT_DEVICE static S* tile(int index) {
    return reinterpret_cast<S*>(product() + rows * product_pitch) + index * rows * pitch;
  }
};

NMT_DEVICE int own_row() { return static_cast<int>(threadIdx.x) / row_owners; }
NMT_DEVICE int own_col(int pack) {
  return (pack * row_owners + static_cast<int>(threadIdx.x) % row_owners) * pack_size;
}

// The part of a tensor that a tile stands for.
struct Window {
  int first_row, rows, first_col, cols;

  // How many elements exist from this thread's pack on.
  NMT_DEVICE int count(int pack) const { return own_row() < rows ? cols - own_col(pack) : 0; }
};

// This thread's packs of a window, on their way to a tile. What lies outside the window is zeros.
template <class S>
struct TilePart {
  Pack<S> packs[Tiling<S>::chunk_packs];

  NMT_DEVICE TilePart(const Tensor& tensor, const Window& window) {
#pragma unroll
    for (int p = 0; p < Tiling<S>::chunk_packs; ++p) {
      const int row = window.first_row + own_row(), col = window.first_col + own_col(p);
      if constexpr (Tiling<S>::plain) {
        packs[p] = narrow<float>(read_any(tensor, row, col, window.count(p)));
      } else {
        packs[p] = fetch<S>(tensor, row, col, window.count(p));
      }
    }
  }

  NMT_DEVICE void put(S* tile) const {
    for (int p = 0; p < Tiling<S>::chunk_packs; ++p)
      store_whole(tile + own_row() * Tiling<S>::pitch + own_col(p), packs[p]);
  }
};

// Sets the window of `tensor` to `scale` times each thread's packs.
template <class S>
NMT_DEVICE void write_window(const Tensor& tensor, const Window& window, const Floats* packs, float scale) {
#pragma unroll
  for (int p = 0; p < Tiling<S>::chunk_packs; ++p) {
    Floats values = packs[p];
    for (float& value : values.values) value *= scale;
    const int row = window.first_row + own_row(), col = window.first_col + own_col(p);
    if constexpr (Tiling<S>::plain) {
      write_any(tensor, row, col, window.count(p), values);
    } else {
      write<S>(tensor, row, col, window.count(p), values);
    }
  }
}

struct ProductSize {
  int rows, cols, depth;
};

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700
// Loads a fragment of A or B from a tile. For bf16, CUDA's own function does not tell the assembler that the address is
// in shared memory, and so gets several 32-bit loads in place of one LDSM.
template <class Use, class S, class Layout>
NMT_DEVICE void load_fragment(nvcuda::wmma::fragment<Use, fragment_size, fragment_size, fragment_size, S, Layout>& to,
                              const S* from) {
#if defined(__CUDA_ARCH__)
  if constexpr (std::is_same_v<S, __nv_bfloat16>) {
    constexpr bool is_a = std::is_same_v<Use, nvcuda::wmma::matrix_a>;
    constexpr bool by_rows = std::is_same_v<Layout, nvcuda::wmma::row_major>;
    const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(from));
    uint32_t words[4];
    static_assert(sizeof words == sizeof to.x);
#define NMT_LOAD_FRAGMENT(form)                                                       \
  asm volatile("wmma.load." form ".m16n16k16.shared.bf16 {%0, %1, %2, %3}, [%4], %5;" \
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])       \
               : "r"(address), "n"(Tiling<S>::pitch)                                  \
               : "memory")
    if constexpr (is_a && by_rows) NMT_LOAD_FRAGMENT("a.sync.aligned.row");
    if constexpr (is_a && !by_rows) NMT_LOAD_FRAGMENT("a.sync.aligned.col");
    if constexpr (!is_a && by_rows) NMT_LOAD_FRAGMENT("b.sync.aligned.row");
    if constexpr (!is_a && !by_rows) NMT_LOAD_FRAGMENT("b.sync.aligned.col");
#undef NMT_LOAD_FRAGMENT
    memcpy(static_cast<void*>(to.x), words, sizeof words);
  } else
#endif
    nvcuda::wmma::load_matrix_sync(to, from, Tiling<S>::pitch);
}

// product = op(a) op(b), in fragments of 16 x 16 that the warps take in turn. Those outside `size` are left as they
// are.
template <bool turn_a, bool turn_b, class S>
NMT_DEVICE void multiply_fragments(const S* a, const S* b, const ProductSize& size) {
  namespace wmma = nvcuda::wmma;
  constexpr int n = fragment_size, pitch = Tiling<S>::pitch;
  // They are numbered as if a row had 1, 2 or 4 of them, which spares a division.
  const int shift = size.cols > 2 * n ? 2 : size.cols > n ? 1 : 0, fragments = (size.rows + n - 1) / n << shift;
#pragma unroll 1
  for (int index = static_cast<int>(threadIdx.x) / warp_size; index < fragments;
       index += Tiling<S>::threads / warp_size) {
    const int row = (index >> shift) * n, col = (index & ((1 << shift) - 1)) * n;
    if (col >= size.cols) continue;
    wmma::fragment<wmma::accumulator, n, n, n, float> sum;
    wmma::fill_fragment(sum, 0.0F);
#pragma unroll 1
    for (int k = 0; k < size.depth; k += n) {
      wmma::fragment<wmma::matrix_a, n, n, n, S, std::conditional_t<turn_a, wmma::col_major, wmma::row_major>> left;
      wmma::fragment<wmma::matrix_b, n, n, n, S, std::conditional_t<turn_b, wmma::col_major, wmma::row_major>> right;
      load_fragment(left, a + (turn_a ? k * pitch + row : row * pitch + k));
      load_fragment(right, b + (turn_b ? col * pitch + k : k * pitch + col));
      wmma::mma_sync(sum, left, right, sum);
    }
    wmma::store_matrix_sync(Tiling<S>::product() + row * Tiling<S>::product_pitch + col, sum, Tiling<S>::product_pitch,
                            wmma::mem_row_major);
  }
}
#else
template <bool turn_a, bool turn_b, class S>
NMT_DEVICE void multiply_fragments(const S* a, const S* b, const ProductSize& size);
#endif

// Adds op(a) op(b) to each thread's `packs`, where op() turns a tile if asked. Outside `size` the sums are undefined.
// The whole block calls it. Tiles may be written right before, and right after.
template <bool turn_a, bool turn_b, class S, int packs>
NMT_DEVICE void add_product(Floats (&sums)[packs], const S* a, const S* b, const ProductSize& size) {
  constexpr int pitch = Tiling<S>::pitch;
  const int row = own_row();
  __syncthreads();
  if constexpr (Tiling<S>::plain) {
#pragma unroll 1
    for (int k = 0; row < size.rows && k < size.depth; ++k) {
      const float left = a[turn_a ? k * pitch + row : row * pitch + k];
      for (int p = 0; p < packs; ++p) {
        for (int i = 0, col = own_col(p); i < pack_size; ++i, ++col) {
          sums[p][i] += left * b[turn_b ? col * pitch + k : k * pitch + col];
        }
      }
    }
    __syncthreads();
  } else {
    multiply_fragments<turn_a, turn_b>(a, b, size);
    __syncthreads();
    for (int p = 0; p < packs; ++p) {
      if (row >= size.rows || own_col(p) >= size.cols) continue;
      sums[p] += widen(load_whole(Tiling<S>::product() + row * Tiling<S>::product_pitch + own_col(p)));
    }
  }
}

}  // namespace nmt::device::cuda
