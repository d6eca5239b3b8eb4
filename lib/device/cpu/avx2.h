// What the kernels for AVX2 alone share. They are compiled between NMT_BEGIN_AVX2 and NMT_END_AVX2.
#pragma once

#include <hwy/base.h>
#include <immintrin.h>

#include <cstdint>

#define NMT_BEGIN_AVX2 HWY_PUSH_ATTRIBUTES("avx2,fma,bmi,bmi2,popcnt")
#define NMT_END_AVX2 HWY_POP_ATTRIBUTES

NMT_BEGIN_AVX2
namespace nmt::device::cpu {

HWY_INLINE __m256i load_vector(const void* from) { return _mm256_loadu_si256(static_cast<const __m256i*>(from)); }
HWY_INLINE void store_vector(void* to, __m256i v) { _mm256_storeu_si256(static_cast<__m256i*>(to), v); }

// Eight bytes as floats.
HWY_INLINE __m256 load_bytes(const int8_t* from) {
  return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(from))));
}

// The 32 numbers in their order, with saturation.
HWY_INLINE __m256i narrow_to_bytes(const __m256i (&v)[4]) {
  const __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32(v[0], v[1]), _mm256_packs_epi32(v[2], v[3]));
  return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

HWY_INLINE __m256 magnitude(__m256 v) { return _mm256_andnot_ps(_mm256_set1_ps(-0.0F), v); }

HWY_INLINE float sum_of(__m256 v) {
  const __m128 four = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1), two = four + _mm_movehl_ps(four, four);
  return two[0] + two[1];
}

// Has all bits set in the first `count` lanes.
HWY_INLINE __m256i first_lanes(int64_t count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int32_t>(count)), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

// These two touch no more than `count` floats, which may be any number.
HWY_INLINE __m256 load_some(const float* from, int64_t count) {
  return count >= 8 ? _mm256_loadu_ps(from) : _mm256_maskload_ps(from, first_lanes(count));
}
HWY_INLINE void store_some(float* to, int64_t count, __m256 v) {
  count >= 8 ? _mm256_storeu_ps(to, v) : _mm256_maskstore_ps(to, first_lanes(count), v);
}

}  // namespace nmt::device::cpu
NMT_END_AVX2
