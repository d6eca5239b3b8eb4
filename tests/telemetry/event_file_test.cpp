#include "telemetry/event_file.h"

#include <cstring>
#include <filesystem>
#include <numeric>
#include <set>

#include "base/protobuf.h"
#include "base/random.h"
#include "support/helpers.h"

using namespace nmt;
using namespace nmt::telemetry;

namespace {

// The steps of the events with a summary, as a reader meets them.
std::vector<int64_t> stored_steps(const std::string& folder) {
  std::set<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) paths.insert(entry.path());
  std::vector<int64_t> steps;
  for (const std::string& path : paths) {
    const std::string bytes = read_file(path, 1 << 20);
    uint64_t length = 0;
    for (size_t at = 0; at < bytes.size(); at += 16 + length) {
      REQUIRE(at + 16 <= bytes.size());
      std::memcpy(&length, &bytes[at], sizeof length);
      REQUIRE(at + 16 + length <= bytes.size());
      std::string_view event(&bytes[at + 12], length);
      REQUIRE(proto::take_field(event).key == proto::wide_real(1));
      const auto step = static_cast<int64_t>(proto::take_field(event).integer);
      if (proto::take_field(event).key == proto::bytes(5)) steps.push_back(step);
    }
  }
  return steps;
}

}  // namespace

TEST_CASE("crc32c gives the standard check value") { CHECK(crc32c("123456789") == 0xE3069283); }

TEST_CASE("event files hold each step once and in order, wherever jobs die and resume") {
  const test::TempFolder folder;
  Random random(1);
  int64_t step = 0;
  for (int job = 0; job < 60; ++job) {
    step -= static_cast<int64_t>(random.below(std::min<int64_t>(step, 9) + 1));
    EventFile events(folder.path(), step);
    for (uint64_t more = random.below(12); more > 0; --more) events.write(++step, {{"loss", 1.5}});
    std::vector<int64_t> expected(step);
    std::iota(expected.begin(), expected.end(), 1);
    REQUIRE(stored_steps(folder.path()) == expected);
  }
}

TEST_CASE("a resume cuts off a half-written event, and leaves other programs' event files alone") {
  const test::TempFolder folder;
  {
    EventFile events(folder.path(), 0);
    for (const int step : {1, 2}) events.write(step, {{"loss", 1.5}});
  }
  const std::filesystem::path own = std::filesystem::directory_iterator(folder.path())->path();
  std::filesystem::resize_file(own, std::filesystem::file_size(own) - 3);
  const std::string foreign = folder.write("events.out.tfevents.1700000000.host", "");
  EventFile(folder.path(), 2).write(3, {{"loss", 1.5}});
  CHECK(stored_steps(folder.path()) == std::vector<int64_t>{1, 3});
  CHECK(path_exists(foreign));
}
