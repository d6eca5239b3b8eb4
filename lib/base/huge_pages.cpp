#include "base/huge_pages.h"

#include <sys/mman.h>

#include <cstdint>
#include <new>

namespace nmt::inline base {
namespace {

constexpr size_t huge_page = 2 << 20;
constexpr size_t least_huge_table = huge_page / 4 * 3;
constexpr std::align_val_t cache_line{64};

size_t whole_pages(size_t bytes) { return (bytes + huge_page - 1) / huge_page * huge_page; }

}  // namespace

// A mapping of its own also goes back to the system when it is freed, which keeps the peak of memory low.
void* allocate_table(size_t bytes) {
  if (bytes < least_huge_table) return operator new(bytes, cache_line);
  bytes = whole_pages(bytes);
  void* const mapped = mmap(nullptr, bytes + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const size_t before = -reinterpret_cast<uintptr_t>(mapped) % huge_page;
  char* const table = static_cast<char*>(mapped) + before;
  if (before > 0) munmap(mapped, before);
  munmap(table + bytes, huge_page - before);
  madvise(table, bytes, MADV_HUGEPAGE);  // Only a hint.
  return table;
}

void free_table(void* memory, size_t bytes) {
  if (bytes < least_huge_table) return operator delete(memory, cache_line);
  munmap(memory, whole_pages(bytes));
}

}  // namespace nmt::inline base
