// Remembers which checks a device has passed, in a small file for each under the user's cache folder.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace nmt::model {

// The optional paths that this check found wrong. Empty if it has no record that this release can read.
std::optional<std::vector<std::string>> recall_check(const std::string& subject);
// Where nothing can be written, the check is simply made again next time.
void record_check(const std::string& subject, const std::vector<std::string>& wrong_paths);

}  // namespace nmt::model
