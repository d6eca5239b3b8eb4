#include "base/pages.h"

#include <sys/mman.h>

#include "base/error.h"
#include "base/units.h"

namespace nmt::inline base {

Pages allocate_pages(int64_t bytes) {
  constexpr int64_t huge_page = 2 << 20;
  const bool huge = bytes >= huge_page;
  const auto length = static_cast<size_t>(huge ? (bytes / huge_page + 2) * huge_page : std::max<int64_t>(bytes, 1));
  void* const start = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {  // NOLINT(performance-no-int-to-ptr)
    fail("cannot get {} of memory; use a smaller model or batch, or a larger machine", format_bytes(bytes));
  }
  void* aligned = start;
  if (huge) {
    size_t room = length;
    std::align(huge_page, bytes, aligned, room);
    madvise(start, length, MADV_HUGEPAGE);  // Only advice: small pages work too.
  }
  return {aligned, [start, length](void*) { munmap(start, length); }};
}

}  // namespace nmt::inline base
