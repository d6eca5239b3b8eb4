// Eight neighbouring elements of a row, the unit in which a thread reads and writes.
//
// A whole pack at a multiple of 16 bytes moves in 16-byte accesses, and any other an element at a time. So one kernel
// serves all sizes and strides. `count` is the number of elements that exist; the others read as 0.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstring>
#include <type_traits>

#include "device/ops.h"

#define NMT_DEVICE __device__ __forceinline__

namespace nmt::device::cuda {

constexpr int pack_size = 8;

// As stored. Widening is a step of its own, so that a thread can start several loads before it waits for one.
template <class T>
struct Pack {
  static constexpr int quads = sizeof(T) / 2;
  uint32_t words[4 * quads];
};

struct Floats {
  float values[pack_size];

  NMT_DEVICE float& operator[](int i) { return values[i]; }
  NMT_DEVICE float operator[](int i) const { return values[i]; }
  NMT_DEVICE void operator+=(const Floats& other) {
    for (int i = 0; i < pack_size; ++i) values[i] += other[i];
  }
};

template <class To, class From>
NMT_DEVICE To same_bits(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof to);
  return to;
}

template <class T>
NMT_DEVICE T* at(const Tensor& tensor, int64_t row, int64_t col = 0) {
  return static_cast<T*>(tensor.data) + row * tensor.stride + col;
}

NMT_DEVICE bool present(const Tensor& tensor) { return tensor.data != nullptr; }
NMT_DEVICE int32_t entry(const Tensor& list, int64_t index) { return static_cast<const int32_t*>(list.data)[index]; }
NMT_DEVICE bool is_whole(const void* address, int count) {
  return count >= pack_size && reinterpret_cast<uintptr_t>(address) % 16 == 0;
}

template <class T>
NMT_DEVICE Pack<T> load_whole(const T* from) {
  Pack<T> pack;
  for (int i = 0; i < Pack<T>::quads; ++i) {
    const uint4 quad = reinterpret_cast<const uint4*>(from)[i];
    pack.words[4 * i] = quad.x, pack.words[4 * i + 1] = quad.y;
    pack.words[4 * i + 2] = quad.z, pack.words[4 * i + 3] = quad.w;
  }
  return pack;
}

template <class T>
NMT_DEVICE void store_whole(T* to, const Pack<T>& pack) {
  for (int i = 0; i < Pack<T>::quads; ++i) {
    reinterpret_cast<uint4*>(to)[i] = {pack.words[4 * i], pack.words[4 * i + 1], pack.words[4 * i + 2],
                                       pack.words[4 * i + 3]};
  }
}

template <class T>
NMT_DEVICE Pack<T> load(const T* from, int count) {
  if (is_whole(from, count)) return load_whole(from);
  Pack<T> pack{};
#pragma unroll
  for (int i = 0; i < pack_size; ++i) {
    if constexpr (sizeof(T) == 4) {
      if (i < count) pack.words[i] = reinterpret_cast<const uint32_t*>(from)[i];
    } else {
      if (i < count) pack.words[i / 2] |= uint32_t{reinterpret_cast<const uint16_t*>(from)[i]} << (i % 2 * 16);
    }
  }
  return pack;
}

template <class T>
NMT_DEVICE void store(T* to, const Pack<T>& pack, int count) {
  if (is_whole(to, count)) return store_whole(to, pack);
#pragma unroll
  for (int i = 0; i < pack_size; ++i) {
    if constexpr (sizeof(T) == 4) {
      if (i < count) reinterpret_cast<uint32_t*>(to)[i] = pack.words[i];
    } else {
      if (i < count) reinterpret_cast<uint16_t*>(to)[i] = static_cast<uint16_t>(pack.words[i / 2] >> (i % 2 * 16));
    }
  }
}

template <class T>
NMT_DEVICE Floats widen(const Pack<T>& pack) {
  Floats wide;
  for (int i = 0; i < pack_size; i += 2) {
    float2 two;
    if constexpr (std::is_same_v<T, float>) {
      two = {same_bits<float>(pack.words[i]), same_bits<float>(pack.words[i + 1])};
    } else if constexpr (std::is_same_v<T, __half>) {
      two = __half22float2(same_bits<__half2>(pack.words[i / 2]));
    } else {
      two = {same_bits<float>(pack.words[i / 2] << 16), same_bits<float>(pack.words[i / 2] & 0xFFFF0000U)};
    }
    wide[i] = two.x, wide[i + 1] = two.y;
  }
  return wide;
}

// Rounds to nearest even.
template <class T>
NMT_DEVICE Pack<T> narrow(const Floats& wide) {
  Pack<T> pack;
  for (int i = 0; i < pack_size; i += 2) {
    if constexpr (std::is_same_v<T, float>) {
      pack.words[i] = same_bits<uint32_t>(wide[i]), pack.words[i + 1] = same_bits<uint32_t>(wide[i + 1]);
    } else if constexpr (std::is_same_v<T, __half>) {
      pack.words[i / 2] = same_bits<uint32_t>(__floats2half2_rn(wide[i], wide[i + 1]));
    } else {
      pack.words[i / 2] = same_bits<uint32_t>(__floats2bfloat162_rn(wide[i], wide[i + 1]));
    }
  }
  return pack;
}

// An absent tensor reads as zeros.
template <class T>
NMT_DEVICE Pack<T> fetch(const Tensor& tensor, int64_t row, int64_t col, int count) {
  return load(at<const T>(tensor, row, col), present(tensor) ? count : 0);
}

template <class T>
NMT_DEVICE Floats read(const Tensor& tensor, int64_t row, int64_t col, int count) {
  return widen(fetch<T>(tensor, row, col, count));
}

template <class T>
NMT_DEVICE void write(const Tensor& tensor, int64_t row, int64_t col, int count, const Floats& values) {
  store(at<T>(tensor, row, col), narrow<T>(values), count);
}

// These two choose the type as they run. The branch is uniform, and spares a kernel instance for each type.
NMT_DEVICE Floats read_any(const Tensor& tensor, int64_t row, int64_t col, int count) {
  if (tensor.type == DType::f32) return read<float>(tensor, row, col, count);
  const Pack<__half> pack = fetch<__half>(tensor, row, col, count);
  return tensor.type == DType::f16 ? widen(pack) : widen(same_bits<Pack<__nv_bfloat16>>(pack));
}

NMT_DEVICE void write_any(const Tensor& tensor, int64_t row, int64_t col, int count, const Floats& values) {
  if (tensor.type == DType::f32) return write<float>(tensor, row, col, count, values);
  const bool half = tensor.type == DType::f16;
  store(at<__half>(tensor, row, col),
        half ? narrow<__half>(values) : same_bits<Pack<__half>>(narrow<__nv_bfloat16>(values)), count);
}

// Dropout for one row, by the rule of scalar_rules.h.
class Dropper {
 public:
  NMT_DEVICE static uint32_t key(const Dropout& dropout, int64_t row) {
    return dropout.rate > 0 ? entry(dropout.row_keys, row) : 0;
  }

  NMT_DEVICE Dropper(const Dropout& dropout, uint32_t row_key)
      : row_(dropout_row(row_key, dropout.site)), threshold_(dropout_threshold(dropout.rate)) {
    factor_ = __fdividef(1, 1 - dropout.rate);
  }

  // `first` is the element number of values[0].
  NMT_DEVICE Floats operator()(Floats values, uint32_t first) const {
    if (threshold_ == 0) return values;
    for (int i = 0; i < pack_size; ++i) {
      values[i] = dropout_bits(row_, first + i) >= threshold_ ? values[i] * factor_ : 0;
    }
    return values;
  }

 private:
  uint32_t row_, threshold_;
  float factor_;
};

}  // namespace nmt::device::cuda
