#include "base/pages.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/error.h"
#include "base/units.h"

namespace nmt::inline base {
namespace {

constexpr size_t huge_page = 2 << 20;

size_t mapped_length(size_t bytes) {
  return bytes < least_huge_block ? std::max<size_t>(bytes, 1) : (bytes + huge_page - 1) / huge_page * huge_page;
}

char* map_anywhere(size_t bytes) {
  void* const start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
    fail("cannot get {} of memory; use smaller settings, a larger machine, or a higher ulimit -v", format_bytes(bytes));
  }
  return static_cast<char*>(start);
}

}  // namespace

// Only an aligned range can have huge pages, so this maps one page too many, and trims both ends.
void* map_pages(size_t bytes) {
  const size_t length = mapped_length(bytes);
  if (length < huge_page) return map_anywhere(length);
  char* const start = map_anywhere(length + huge_page);
  const size_t before = -reinterpret_cast<uintptr_t>(start) % huge_page;
  if (before > 0) munmap(start, before);
  munmap(start + before + length, huge_page - before);
  madvise(start + before, length, MADV_HUGEPAGE);  // Only advice: small pages work too.
  return start + before;
}

void unmap_pages(void* memory, size_t bytes) { munmap(memory, mapped_length(bytes)); }

Pages allocate_pages(int64_t bytes) {
  return {map_pages(bytes), [bytes](void* memory) { unmap_pages(memory, bytes); }};
}

void require_spare_memory(size_t bytes) { munmap(map_anywhere(bytes), bytes); }

}  // namespace nmt::inline base
