// A record is a line with the format's version, one with the subject, and one for each path.
#include "model/first_use/records.h"

#include <cstdlib>
#include <fstream>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/hash.h"

namespace nmt::model {
namespace {

constexpr std::string_view record_format = "nmt-tools GPU check, format 1";

// Empty if the user has no home.
std::string record_path(const std::string& subject) {
  const std::string name = "nmt-tools/gpu-checks/" + format_hash(hash_bytes(subject));
  const char *cache = std::getenv("XDG_CACHE_HOME"), *home = std::getenv("HOME");
  if (cache != nullptr && *cache != '\0') return join_path(cache, name);
  return home != nullptr && *home != '\0' ? join_path(home, ".cache/" + name) : "";
}

}  // namespace

std::optional<std::vector<std::string>> recall_check(const std::string& subject) {
  std::ifstream file(record_path(subject));
  std::vector<std::string> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  if (lines.size() < 2 || lines[0] != record_format || lines[1] != subject) return std::nullopt;
  return std::vector(lines.begin() + 2, lines.end());
}

void record_check(const std::string& subject, const std::vector<std::string>& wrong_paths) {
  const std::string path = record_path(subject);
  if (path.empty()) return;
  std::string text = fmt::format("{}\n{}\n", record_format, subject);
  for (const std::string& name : wrong_paths) text += name + "\n";
  try {
    make_folders(parent_folder(path));
    write_file_atomically(path, text);
  } catch (const Error&) {
    // A home that is read-only, as in many containers, is no reason to stop.
  }
}

}  // namespace nmt::model
