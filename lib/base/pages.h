// Large blocks of host memory, straight from the kernel and in huge pages, which spare the TLB.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <new>
#include <vector>

namespace nmt::inline base {

// The pages are zero, and take memory only once they are touched. Unmapping gives them back to the system.
void* map_pages(size_t bytes);
void unmap_pages(void* memory, size_t bytes);

using Pages = std::unique_ptr<void, std::function<void(void*)>>;
Pages allocate_pages(int64_t bytes);

// Fails unless this much more could be allocated. Call it before a library that crashes when it finds no memory.
void require_spare_memory(size_t bytes);

// A block that would fill less of a huge page gets small pages.
constexpr size_t least_huge_block = 3 << 19;

// For large tables that are read at random. A small one comes from the heap, aligned to a cache line.
template <class T>
struct HugePageAllocator {
  using value_type = T;
  static constexpr std::align_val_t cache_line{64};

  HugePageAllocator() = default;
  template <class Other>
  explicit HugePageAllocator(const HugePageAllocator<Other>&) {}

  T* allocate(size_t count) {
    const size_t bytes = count * sizeof(T);
    return static_cast<T*>(bytes < least_huge_block ? operator new(bytes, cache_line) : map_pages(bytes));
  }
  void deallocate(T* memory, size_t count) {
    const size_t bytes = count * sizeof(T);
    bytes < least_huge_block ? operator delete(memory, cache_line) : unmap_pages(memory, bytes);
  }
  bool operator==(const HugePageAllocator&) const = default;
};

template <class T>
using HugeVector = std::vector<T, HugePageAllocator<T>>;

// Starts to fetch a cache line. GCC deletes the calls to a function that only prefetches, unless it has this effect.
inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

}  // namespace nmt::inline base
