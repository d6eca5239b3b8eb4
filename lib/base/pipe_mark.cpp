// Both ends of a pipe share one inode, whose mode starts as 0600. While any writer is unfinished, the mode has the
// sticky bit, and the number of such writers in place of the bits of group and others. These grant nothing without a
// name.
#include "base/pipe_mark.h"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <optional>
#include <tuple>

namespace nmt::inline base {
namespace {

constexpr mode_t usual_mode = 0600, count_bits = 077;
// The count wraps round, so any number may write at once. A prime is the least likely number of failures to hide.
constexpr int modulus = 61;

// Nothing for any other file, and for a pipe whose mode another program has set, as some container runtimes do.
std::optional<int> unfinished_writers(int descriptor) {
  struct statfs system {};
  struct stat status {};
  if (fstatfs(descriptor, &system) != 0 || system.f_type != PIPEFS_MAGIC || fstat(descriptor, &status) != 0)
    return std::nullopt;
  const mode_t mode = status.st_mode & ALLPERMS;
  if (mode != usual_mode && (mode & ~count_bits) != (usual_mode | S_ISVTX)) return std::nullopt;
  return static_cast<int>(mode & count_bits);
}

// The lock is refused on a reading end, and the change of mode on another user's pipe. Such pipes stay unmarked.
void add_writers(int descriptor, int change) {
  if (!unfinished_writers(descriptor) || lockf(descriptor, F_LOCK, 0) != 0) return;
  const int count = (unfinished_writers(descriptor).value_or(0) + change + modulus) % modulus;
  fchmod(descriptor, count == 0 ? usual_mode : usual_mode | S_ISVTX | count);
  std::ignore = lockf(descriptor, F_ULOCK, 0);
}

}  // namespace

void mark_pipe_unfinished(int descriptor) { add_writers(descriptor, 1); }

void mark_pipe_finished(int descriptor) { add_writers(descriptor, -1); }

bool is_pipe_unfinished(int descriptor) { return unfinished_writers(descriptor).value_or(0) > 0; }

}  // namespace nmt::inline base
