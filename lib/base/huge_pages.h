// Aids for large tables that are read at random: huge pages, which spare the TLB, and prefetching.
#pragma once

#include <cstddef>
#include <vector>

namespace nmt::inline base {

// Aligned to a cache line at least.
void* allocate_table(size_t bytes);
void free_table(void* memory, size_t bytes);

// Starts to fetch a cache line. GCC deletes the calls to a function that only prefetches, unless it has this effect.
inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

template <class T>
struct HugePageAllocator {
  using value_type = T;

  HugePageAllocator() = default;
  template <class Other>
  explicit HugePageAllocator(const HugePageAllocator<Other>&) {}

  T* allocate(size_t count) { return static_cast<T*>(allocate_table(count * sizeof(T))); }
  void deallocate(T* memory, size_t count) { free_table(memory, count * sizeof(T)); }
  bool operator==(const HugePageAllocator&) const = default;
};

template <class T>
using HugeVector = std::vector<T, HugePageAllocator<T>>;

}  // namespace nmt::inline base
