// The release number, and the rule that every stored format follows.
#pragma once

#include <cstdint>
#include <string_view>

namespace nmt::inline base {

std::string_view version();

// Refuses a file whose format is newer than this release reads. `kind` is, for example, "checkpoint".
void check_format_version(std::string_view path, std::string_view kind, int64_t found, int64_t newest);

}  // namespace nmt::inline base
