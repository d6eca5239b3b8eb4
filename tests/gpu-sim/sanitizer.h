// AddressSanitizer's annotations as weak symbols, so that one build of the simulator serves with and without it.
#pragma once

#include <cstddef>

extern "C" {
[[gnu::weak, gnu::visibility("default")]] void __asan_poison_memory_region(const volatile void* first, size_t bytes);
[[gnu::weak, gnu::visibility("default")]] void __asan_unpoison_memory_region(const volatile void* first, size_t bytes);
[[gnu::weak, gnu::visibility("default")]] void __sanitizer_start_switch_fiber(void** saved, const void* bottom,
                                                                              size_t bytes);
[[gnu::weak, gnu::visibility("default")]] void __sanitizer_finish_switch_fiber(void* saved, const void** bottom,
                                                                               size_t* bytes);
}

namespace nmt::sim {

inline void poison(const unsigned char* begin, const unsigned char* end) {
  if (__asan_poison_memory_region != nullptr) __asan_poison_memory_region(begin, end - begin);
}

inline void unpoison(const unsigned char* begin, const unsigned char* end) {
  if (__asan_unpoison_memory_region != nullptr) __asan_unpoison_memory_region(begin, end - begin);
}

struct StackBounds {
  const void* bottom = nullptr;
  size_t bytes = 0;
};

inline void leave_stack(void** saved, const StackBounds& next) {
  if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(saved, next.bottom, next.bytes);
}

// Returns the stack that was left.
inline StackBounds enter_stack(void* saved) {
  StackBounds left;
  if (__sanitizer_finish_switch_fiber != nullptr) __sanitizer_finish_switch_fiber(saved, &left.bottom, &left.bytes);
  return left;
}

}  // namespace nmt::sim
