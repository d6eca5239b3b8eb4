// The scalars and texts of a run as TensorBoard event files: one file for each job. See nmt-run(5).
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/file.h"

namespace nmt::telemetry {

using Scalars = std::vector<std::pair<std::string, double>>;
// A tag, and lines that are shown as they are.
using Texts = std::vector<std::pair<std::string, std::vector<std::string>>>;

// The Castagnoli CRC, which guards each record.
uint32_t crc32c(std::string_view bytes);

class EventFile {
 public:
  // Takes the steps after `from_update` out of the folder's earlier files, and tells a running TensorBoard to forget
  // them.
  EventFile(const std::string& folder, int64_t from_update);

  // Leaves out values that are not finite, and cuts very long texts short.
  void write(int64_t step, const Scalars& scalars, const Texts& texts = {});
  // Any thread may call it.
  void sync() { file_.sync(); }

 private:
  File file_;
};

}  // namespace nmt::telemetry
