// A growing run of bytes that may be read and written a little past its end, so that inner loops need no tail case.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string_view>
#include <utility>

namespace nmt::inline base {

// A view into a Buffer is called "padded".
class Buffer {
 public:
  static constexpr size_t padding = 64;

  Buffer() { grow(0); }
  explicit Buffer(std::string_view bytes) : Buffer() { append(bytes); }
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer() { std::free(data_); }

  char* data() { return data_; }
  const char* data() const { return data_; }
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::string_view view() const { return {data_, size_}; }

  // Makes room for `count` more bytes and returns the end. advance() then keeps those that were written.
  char* room(size_t count) {
    if (size_ + count > capacity_) [[unlikely]] {
      grow(size_ + count);
    }
    return data_ + size_;
  }
  void advance(size_t count) { size_ += count; }

  void append(std::string_view bytes) {
    if (!bytes.empty()) std::memcpy(room(bytes.size()), bytes.data(), bytes.size());
    size_ += bytes.size();
  }
  void push_back(char byte) {
    *room(1) = byte;
    ++size_;
  }
  void truncate(size_t size) { size_ = size; }
  void clear() { size_ = 0; }
  void remove_prefix(size_t count) {
    size_ -= count;
    std::memmove(data_, data_ + count, size_);
  }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  // realloc moves a large buffer by remapping its pages, so growing never holds two copies.
  [[gnu::noinline]] void grow(size_t needed) {
    const size_t capacity = std::max({needed, capacity_ + capacity_ / 2, padding});
    void* moved = std::realloc(data_, capacity + padding);
    if (moved == nullptr) throw std::bad_alloc();
    data_ = static_cast<char*>(moved);
    capacity_ = capacity;
  }

  char* data_ = nullptr;
  size_t size_ = 0, capacity_ = 0;
};

}  // namespace nmt::inline base
