// Simulated device memory: full of NaN at first, fenced by closed pages, and closed to the host.
#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <map>

#include "gpu-sim/sanitizer.h"
#include "gpu-sim/sim.h"

namespace nmt::sim {
namespace {

constexpr size_t page = 4096, huge_page = 2 << 20, fence = 64 << 10, address_space = size_t{1} << 38;
constexpr size_t most_counted_bytes = 1024;  // of a block that has content while launches are only counted
constexpr unsigned char fresh_byte = 0xFF;   // NaN in every number type, and -1 as an index

size_t round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }
size_t capacity() { return size_t{settings().count_only ? 80U : 4U} << 30; }

using Blocks = std::map<unsigned char*, size_t, std::less<>>;

// Addresses are never used twice, so a freed block stays closed.
struct Heap {
  unsigned char* base = static_cast<unsigned char*>(
      mmap(nullptr, address_space, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  size_t next = fence, used = 0;
  Blocks blocks, pinned;
  bool open = false;
  struct sigaction earlier {};
};

void on_segfault(int, siginfo_t* info, void*);

Heap& heap() {
  static Heap& one = []() -> Heap& {
    auto* made = new Heap;
    if (made->base == MAP_FAILED) fault("cannot reserve addresses for device memory; raise ulimit -v");
    struct sigaction action {};
    action.sa_sigaction = on_segfault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &action, &made->earlier);
    return *made;
  }();
  return one;
}

void on_segfault(int /*signal*/, siginfo_t* info, void* /*context*/) {
  const auto* address = static_cast<unsigned char*>(info->si_addr);
  if (address >= heap().base && address < heap().base + address_space) {
    fault(heap().open ? "a kernel went outside its device memory" : "the host used a device pointer");
  }
  sigaction(SIGSEGV, &heap().earlier, nullptr);
}

bool holds(const Blocks& blocks, const void* first, size_t bytes) {
  const auto* begin = static_cast<const unsigned char*>(first);
  auto after = blocks.upper_bound(begin);
  return after != blocks.begin() && (--after, begin + bytes <= after->first + after->second);
}

// A block ends as near to the end of its last page as its alignment allows.
size_t lead_of(size_t bytes) { return round_up(bytes, page) - round_up(bytes, 256); }

void protect(unsigned char* block, size_t bytes, bool open) {
  mprotect(block - lead_of(bytes), round_up(bytes, page), open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

}  // namespace

void require_device_memory(const void* first, size_t bytes, const char* user) {
  if (!holds(heap().blocks, first, bytes)) fault(std::string(user) + " went outside its device memory");
}

bool has_content(const void* device_memory) {
  const auto after = heap().blocks.upper_bound(static_cast<const unsigned char*>(device_memory));
  return !settings().count_only || std::prev(after)->second <= most_counted_bytes;
}

bool is_pinned(const void* first, size_t bytes) { return holds(heap().pinned, first, bytes); }

void open_device_memory(bool open) {
  if (heap().open == open || settings().count_only) return;
  heap().open = open;
  for (const auto& [block, bytes] : heap().blocks) protect(block, bytes, open);
}

}  // namespace nmt::sim

using namespace nmt::sim;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const auto held = lock();
  *total = capacity();
  *free = capacity() - heap().used;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, size_t bytes) {
  const auto held = lock();
  *memory = nullptr;
  if (breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  if (bytes == 0) return cudaSuccess;
  const size_t whole = round_up(bytes, page);
  if (bytes > capacity() - heap().used || heap().next + whole + fence > address_space) return cudaErrorMemoryAllocation;
  unsigned char *const pages = heap().base + heap().next, *const block = pages + lead_of(bytes);
  heap().next += whole + fence;
  heap().used += bytes;
  heap().blocks[block] = bytes;
  if (!settings().count_only) {
    if (whole >= 2 * huge_page) madvise(pages, whole, MADV_HUGEPAGE);  // far quicker to open and close
    protect(block, bytes, true);
    std::memset(pages, fresh_byte, whole);
    protect(block, bytes, false);
    poison(pages, block);
    poison(block + bytes, pages + whole);
  } else if (has_content(block)) {
    protect(block, bytes, true);
  }
  *memory = block;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  if (breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  if (memory == nullptr) return cudaSuccess;
  finish_all_streams();
  const auto held = lock();
  const auto found = heap().blocks.find(static_cast<unsigned char*>(memory));
  if (found == heap().blocks.end()) return cudaErrorInvalidValue;
  const auto [block, bytes] = *found;
  unsigned char *const pages = block - lead_of(bytes), *const end = pages + round_up(bytes, page);
  if (!settings().count_only) {
    protect(block, bytes, true);
    const auto written = [](unsigned char byte) { return byte != fresh_byte; };
    if (std::any_of(pages, block, written) || std::any_of(block + bytes, end, written)) {
      fault("a kernel went outside its device memory");
    }
  }
  if (mmap(pages, end - pages, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) ==
      MAP_FAILED) {
    fault("cannot release device memory");
  }
  heap().used -= bytes;
  heap().blocks.erase(found);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned /*flags*/) {
  const auto held = lock();
  if (breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  *memory = std::aligned_alloc(page, round_up(bytes, page));
  if (*memory == nullptr) return cudaErrorMemoryAllocation;
  std::memset(*memory, fresh_byte, bytes);
  heap().pinned[static_cast<unsigned char*>(*memory)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  if (breaks_capture()) return cudaErrorStreamCaptureUnsupported;
  finish_all_streams();
  const auto held = lock();
  if (heap().pinned.erase(static_cast<unsigned char*>(memory)) == 0) return cudaErrorInvalidValue;
  std::free(memory);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t stream) {
  const auto held = lock();
  require_device_memory(memory, bytes, "a memset");
  enqueue(stream, [=] {
    if (!settings().count_only) std::memset(memory, value, bytes);
    return true;
  });
  return cudaSuccess;
}

// Pinned memory is read, or written, only when the stream gets there.
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind way, cudaStream_t stream) {
  const auto held = lock();
  const bool up = way == cudaMemcpyHostToDevice;
  if (!up && way != cudaMemcpyDeviceToHost) fault("this kind of copy is not simulated");
  require_device_memory(up ? to : from, bytes, "a copy");
  if (!is_pinned(up ? from : to, bytes)) fault("a copy used pageable memory, which may make the host wait");
  enqueue(stream, [=, is_real = has_content(up ? to : from)] {
    if (is_real) std::memcpy(to, from, bytes);
    if (!is_real && !up) std::memset(to, 0, bytes);
    return true;
  });
  return cudaSuccess;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
