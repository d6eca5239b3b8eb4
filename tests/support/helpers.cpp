#include "support/helpers.h"

#include <cstdlib>
#include <filesystem>

#include "base/atomic_file.h"
#include "base/error.h"

namespace nmt::test {

TempFolder::TempFolder() : path_(std::filesystem::temp_directory_path() / "nmt-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) fail_system("make", path_);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempFolder::path(std::string_view name) const { return join_path(path_, name); }

std::string TempFolder::write(std::string_view name, std::string_view content) const {
  write_file_atomically(path(name), content);
  return path(name);
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace nmt::test
