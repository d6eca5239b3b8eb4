// An owned file descriptor whose every call is checked, with errors that name the path.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace nmt::inline base {

class File {
 public:
  File() = default;
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  // `flags` are those of open(2).
  static File open(const std::string& path, int flags);
  static File open_for_reading(const std::string& path);
  static File standard_input();
  static File standard_output();

  const std::string& name() const { return name_; }
  int descriptor() const { return descriptor_; }
  uint64_t size() const;

  // Returns as soon as there is something to read; 0 means the end. Refuses the end of a pipe whose writer failed.
  size_t read_some(std::span<char> buffer);
  // Fills the buffer, or reports a truncated file.
  void read_at(uint64_t offset, std::span<char> buffer) const;
  // The first `bytes` of it, read-only and shared with other processes. The mapping outlives the descriptor.
  std::shared_ptr<const char> map(uint64_t bytes) const;
  void write(std::string_view bytes);
  void write_at(uint64_t offset, std::string_view bytes);
  void truncate(uint64_t size);
  void sync();
  // A written file must be closed by this call: some file systems report errors only now.
  void close();

 private:
  int descriptor_ = -1;
  std::string name_;
};

// Reads a whole file, and refuses one larger than `max_bytes`.
std::string read_file(const std::string& path, uint64_t max_bytes);

// Writes a tool's result to standard output.
void print_result(std::string_view text);

bool path_exists(const std::string& path);
bool is_folder(const std::string& path);
// Makes the folder and its parents, where they are missing.
void make_folders(const std::string& path);
std::string parent_folder(const std::string& path);
std::string join_path(std::string_view folder, std::string_view name);

template <class T>
std::string_view bytes_of(std::span<T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

template <class T>
std::span<char> writable_bytes_of(std::span<T> values) {
  return {reinterpret_cast<char*>(values.data()), values.size_bytes()};
}

}  // namespace nmt::inline base
