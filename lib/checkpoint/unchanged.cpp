#include "checkpoint/unchanged.h"

namespace nmt::checkpoint {

std::filesystem::file_time_type UnchangedCheck::time_of_file() const {
  std::error_code ignored;
  return std::filesystem::last_write_time(checkpoint_.path(), ignored);
}

// The checkpoint reads the file that it has opened, so one that was only touched, moved or replaced by mv passes.
void UnchangedCheck::operator()() const {
  const std::scoped_lock lock(mutex_);
  const std::filesystem::file_time_type time = time_of_file();
  if (time == time_) return;
  try {
    checkpoint_.verify();
  } catch (const Error&) {
    fail("{} was overwritten while it was in use; start again, and next time replace it with mv", checkpoint_.path());
  }
  time_ = time;
}

}  // namespace nmt::checkpoint
