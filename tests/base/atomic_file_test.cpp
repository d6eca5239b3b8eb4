#include "base/atomic_file.h"

#include <filesystem>

#include "support/helpers.h"

using namespace nmt;

TEST_CASE("an output that is never committed leaves the old file and nothing else") {
  const test::TempFolder folder;
  const std::string path = folder.write("out", "old");
  {
    AtomicFile output(path);
    output.file().write("new");
  }
  CHECK(read_file(path, 100) == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("writing through a link replaces its target") {
  const test::TempFolder folder;
  std::filesystem::create_symlink(folder.write("target", "old"), folder.path("link"));
  write_file_atomically(folder.path("link"), "new");
  CHECK(read_file(folder.path("target"), 100) == "new");
}

TEST_CASE("a full disk is reported with the path and the cause") {
  CHECK_FAILS_WITH(write_file_atomically("/dev/full", "x"), "cannot write /dev/full: No space left");
}

TEST_CASE("a file over the size limit is refused") {
  const test::TempFolder folder;
  CHECK_FAILS_WITH(read_file(folder.write("big", "12345"), 4), "over the limit");
}
