#include "base/version.h"

#include "base/error.h"

namespace nmt::inline base {

std::string_view version() { return NMT_VERSION; }

void check_format_version(std::string_view path, std::string_view kind, int64_t found, int64_t newest) {
  if (found < 1) fail("{} has the impossible {} format {}; the file is damaged", path, kind, found);
  if (found > newest) {
    fail("{} has {} format {}, but nmt-tools {} reads up to {}; upgrade nmt-tools", path, kind, found, version(),
         newest);
  }
}

}  // namespace nmt::inline base
