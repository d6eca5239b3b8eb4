// Settings as TOML: what --config reads, and a run folder's config.toml.
#pragma once

#include <string>

#include "base/fields.h"

namespace nmt::train {

constexpr int config_format_version = 1;

// Throws UsageError with the file and line.
Fields read_config_file(const std::string& path);

// Leaves out what concerns only one job, so that the file can start the same run again.
std::string config_file_text(const Fields& fields);

}  // namespace nmt::train
