#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <filesystem>

#include "base/error.h"
#include "base/pipe_mark.h"
#include "base/units.h"

namespace nmt::inline base {

static_assert(std::endian::native == std::endian::little, "the file formats are little-endian");

namespace {

// Repeats a system call that a signal interrupted, and reports any other failure.
template <class Call>
size_t checked(std::string_view action, const std::string& name, Call call) {
  for (;;) {
    const ssize_t result = call();
    if (result >= 0) return static_cast<size_t>(result);
    if (errno == EPIPE) throw QuietExit{0};
    if (errno != EINTR) fail_system(action, name);
  }
}

File duplicate(int descriptor, const std::string& name) {
  return {static_cast<int>(checked("use", name, [&] { return fcntl(descriptor, F_DUPFD_CLOEXEC, 3); })), name};
}

}  // namespace

File::File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), name_(std::move(other.name_)) {}

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

File File::open(const std::string& path, int flags) {
  return {static_cast<int>(checked("open", path, [&] { return ::open(path.c_str(), flags | O_CLOEXEC, 0666); })), path};
}

File File::open_for_reading(const std::string& path) {
  if (is_folder(path)) fail("{} is a folder; name a file", path);
  return open(path, O_RDONLY);
}

File File::standard_input() { return duplicate(STDIN_FILENO, "standard input"); }

File File::standard_output() { return duplicate(STDOUT_FILENO, "standard output"); }

uint64_t File::size() const {
  struct stat status {};
  checked("examine", name_, [&] { return fstat(descriptor_, &status); });
  return static_cast<uint64_t>(status.st_size);
}

size_t File::read_some(std::span<char> buffer) {
  const size_t count = checked("read", name_, [&] { return ::read(descriptor_, buffer.data(), buffer.size()); });
  if (count == 0 && is_pipe_unfinished(descriptor_))
    fail_at({name_}, {}, "is incomplete, as the tool that wrote it failed or was killed");
  return count;
}

void File::read_at(uint64_t offset, std::span<char> buffer) const {
  while (!buffer.empty()) {
    const size_t count = checked(
        "read", name_, [&] { return pread(descriptor_, buffer.data(), buffer.size(), static_cast<off_t>(offset)); });
    if (count == 0) fail("{} is truncated; copy or make it again", name_);
    buffer = buffer.subspan(count);
    offset += count;
  }
}

std::shared_ptr<const char> File::map(uint64_t bytes) const {
  void* start = nullptr;
  checked("map", name_, [&] {
    start = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, descriptor_, 0);
    return start == MAP_FAILED ? -1 : 0;  // NOLINT(performance-no-int-to-ptr)
  });
  return {static_cast<const char*>(start), [start, bytes](const char* /*same*/) { munmap(start, bytes); }};
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    bytes.remove_prefix(checked("write", name_, [&] { return ::write(descriptor_, bytes.data(), bytes.size()); }));
  }
}

void File::write_at(uint64_t offset, std::string_view bytes) {
  if ((fcntl(descriptor_, F_GETFL) & O_APPEND) != 0) fail("cannot write {} by appending; name a file", name_);
  while (!bytes.empty()) {
    const size_t count = checked(
        "write", name_, [&] { return pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
    bytes.remove_prefix(count);
    offset += count;
  }
}

void File::truncate(uint64_t size) {
  checked("shorten", name_, [&] { return ftruncate(descriptor_, static_cast<off_t>(size)); });
}

void File::sync() {
  // EINVAL: pipes, devices and some network folders have nothing to sync.
  if (fsync(descriptor_) != 0 && errno != EINVAL) fail_system("write", name_);
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) fail_system("write", name_);
}

std::string read_file(const std::string& path, uint64_t max_bytes) {
  File file = File::open_for_reading(path);
  std::string content;
  std::array<char, 1 << 16> block;
  bool fits = file.size() <= max_bytes;
  while (fits) {
    const size_t count = file.read_some(block);
    if (count == 0) return content;
    content.append(block.data(), count);
    fits = content.size() <= max_bytes;
  }
  fail("{} is over the limit of {} for a file of this kind; check that it is the right file", path,
       format_bytes(max_bytes));
}

void print_result(std::string_view text) {
  File output = File::standard_output();
  try {
    output.write(text);
  } catch (const QuietExit&) {
    return;  // The reader has gone, but the tool still owes its other work, and its exit status.
  }
  output.close();
}

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_folder(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

void make_folders(const std::string& path) {
  std::error_code code;
  std::filesystem::create_directories(path, code);
  if (code) fail_system("make the folder", path, code.value());
}

std::string parent_folder(const std::string& path) {
  const size_t slash = path.rfind('/', path.find_last_not_of('/'));
  return slash == std::string::npos ? "." : slash == 0 ? "/" : path.substr(0, slash);
}

std::string join_path(std::string_view folder, std::string_view name) {
  return fmt::format("{}{}{}", folder, folder.ends_with('/') ? "" : "/", name);
}

}  // namespace nmt::inline base
