// Keeps a tool from writing over a file that it reads, however the two paths are spelled or linked.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nmt::inline base {

// An output as the user named it. The path "" or "-" is standard output.
struct Destination {
  std::string_view flag;
  std::string path;
};

// Each throws UsageError. The input "" or "-" is standard input. Only regular files can clash.
void refuse_overwriting(const Destination& output, const std::vector<std::string>& inputs);
void refuse_same_file(const Destination& first, const Destination& second);

// Whether a new file will take this path's place. A descriptor, pipe or device is written where it is.
bool is_replaced(const std::string& output);

// Where a chain of links ends, even if nothing is there yet. The link of an open descriptor is not followed.
std::string follow_links(const std::string& path);
// The descriptor of this process that a path such as /dev/stdout or /dev/fd/3 stands for.
std::optional<int> descriptor_named(const std::string& path);

}  // namespace nmt::inline base
