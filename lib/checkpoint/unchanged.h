// Weights that are mapped from a file change when that is overwritten, as by cp. This tells whether it was.
#pragma once

#include <filesystem>
#include <mutex>

#include "checkpoint/checkpoint.h"

namespace nmt::checkpoint {

class UnchangedCheck {
 public:
  explicit UnchangedCheck(Checkpoint checkpoint) : checkpoint_(std::move(checkpoint)) {}

  // Throws Error if it was. That takes one stat(2), unless the file's time has changed. For any threads.
  void operator()() const;

 private:
  Checkpoint checkpoint_;
  mutable std::mutex mutex_;
  mutable std::filesystem::file_time_type time_ = time_of_file();  // at which its content was last found right

  std::filesystem::file_time_type time_of_file() const;
};

}  // namespace nmt::checkpoint
