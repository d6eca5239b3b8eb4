// Small aids shared by the unit tests.
#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <string>
#include <string_view>

namespace nmt::test {

// A folder that is removed with the object.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::string& path() const { return path_; }
  std::string path(std::string_view name) const;
  // Makes a file, and returns its path.
  std::string write(std::string_view name, std::string_view content) const;

 private:
  std::string path_;
};

// The message of the nmt::Error that `action` throws, or "" if it throws none.
std::string error_of(const std::function<void()>& action);

}  // namespace nmt::test

// Checks that a statement throws an nmt::Error whose message holds `part`.
#define CHECK_FAILS_WITH(statement, part) \
  CHECK(doctest::String(nmt::test::error_of([&] { statement; }).c_str()) == doctest::Contains(part))
