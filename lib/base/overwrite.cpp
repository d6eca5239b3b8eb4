#include "base/overwrite.h"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/strings.h"

namespace nmt::inline base {
namespace {

namespace fs = std::filesystem;

bool is_standard(const std::string& path) { return path.empty() || path == "-"; }

// Absolute and without links. `new/../x` becomes `x`, as it will be once the missing folder has been made.
fs::path real_path(const std::string& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

// A link in /proc/PID/fd, which leads to an open file and not to a name.
bool is_descriptor_link(const std::string& path) {
  const fs::path folder = real_path(parent_folder(path));
  return folder.native().starts_with("/proc/") && folder.filename() == "fd";
}

// The device and inode of a regular file.
std::optional<std::pair<dev_t, ino_t>> identity_of(const std::string& path, int standard_descriptor) {
  struct stat status {};
  const bool exists = is_standard(path)
                          ? fstat(standard_descriptor, &status) == 0
                          : stat(path.c_str(), &status) == 0 || stat(real_path(path).c_str(), &status) == 0;
  if (!exists || !S_ISREG(status.st_mode)) return std::nullopt;
  return std::pair(status.st_dev, status.st_ino);
}

std::string describe(const Destination& output) {
  return is_standard(output.path) ? "standard output" : fmt::format("{} {}", output.flag, output.path);
}

}  // namespace

void refuse_overwriting(const Destination& output, const std::vector<std::string>& inputs) {
  const auto identity = identity_of(output.path, STDOUT_FILENO);
  for (const std::string& input : inputs) {
    if (!identity || identity_of(input, STDIN_FILENO) != identity) continue;
    fail_usage("{} would overwrite {}; write to another file", describe(output),
               is_standard(input) ? "standard input" : "the input " + input);
  }
}

void refuse_same_file(const Destination& first, const Destination& second) {
  const int replaced = int{is_replaced(first.path)} + int{is_replaced(second.path)};
  const auto identity = identity_of(first.path, STDOUT_FILENO);
  if ((replaced > 0 && identity && identity == identity_of(second.path, STDOUT_FILENO)) ||
      (replaced == 2 && real_path(follow_links(first.path)) == real_path(follow_links(second.path)))) {
    fail_usage("{} and {} are the same file; give each its own", describe(first), describe(second));
  }
}

bool is_replaced(const std::string& output) {
  if (is_standard(output) || is_descriptor_link(follow_links(output))) return false;
  struct stat status {};
  return stat(output.c_str(), &status) != 0 || S_ISREG(status.st_mode);
}

std::string follow_links(const std::string& path) {
  constexpr int most_links = 40;
  fs::path end = path;
  for (int link = 0; link < most_links; ++link) {
    std::error_code no_link;
    const fs::path target = fs::read_symlink(end, no_link);
    if (no_link || is_descriptor_link(end)) return end;
    end = end.parent_path() / target;
  }
  fail_system("open", path, ELOOP);
}

std::optional<int> descriptor_named(const std::string& path) {
  const fs::path end = follow_links(path);
  if (real_path(parent_folder(end)) != real_path("/proc/self/fd")) return std::nullopt;
  return to_number<int>(end.filename().native()).value_or(-1);
}

}  // namespace nmt::inline base
