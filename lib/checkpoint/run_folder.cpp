#include "checkpoint/run_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/message.h"

namespace nmt::checkpoint {
namespace {

constexpr std::string_view name_start = "ckpt-", name_end = ".safetensors";

bool is_checkpoint_name(std::string_view name) {
  if (!name.starts_with(name_start) || !name.ends_with(name_end)) return false;
  const std::string_view digits = name.substr(name_start.size(), name.size() - name_start.size() - name_end.size());
  return digits.size() >= 8 && digits.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

// A safetensors file starts with a small 64-bit length and a brace, as no tokenizer or dictionary does.
bool holds_model(const std::string& path) {
  if (is_folder(path)) return !list_checkpoints(path).empty() || path_exists(join_path(path, "config.toml"));
  struct stat status {};
  std::array<char, 9> start{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size < std::ssize(start)) return false;
  File::open_for_reading(path).read_at(0, start);
  return std::string_view(start.data() + 4, 5) == std::string_view("\0\0\0\0{", 5);
}

std::string checkpoint_path(const std::string& run, int64_t update) {
  return join_path(run, fmt::format("{}{:08}{}", name_start, update, name_end));
}

std::vector<std::string> list_checkpoints(const std::string& run) {
  std::error_code code;
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(run, code)) {
    if (is_checkpoint_name(entry.path().filename().native())) paths.push_back(entry.path());
  }
  if (code) fail_system("list", run, code.value());
  std::sort(paths.begin(), paths.end(), [](const std::string& a, const std::string& b) {
    return a.size() != b.size() ? a.size() > b.size() : a > b;
  });
  return paths;
}

std::vector<std::string> rank_checkpoints(const std::string& run) {
  std::multimap<double, std::string, std::greater<>> by_merit;
  std::optional<Metric> metric;
  for (const std::string& path : list_checkpoints(run)) {
    try {
      const std::optional<ValidationScore> score = Checkpoint(path).header().score;
      if (score && !metric) metric = score->metric;
      if (score && score->metric == metric) by_merit.emplace(score->merit(), path);
    } catch (const DamagedFile& damage) {
      warn("skipping a checkpoint: {}", damage.what());
    }
  }
  std::vector<std::string> paths;
  paths.reserve(by_merit.size());
  for (const auto& [merit, path] : by_merit) paths.push_back(path);
  return paths;
}

std::string resolve_checkpoint(const std::string& path) {
  if (!is_folder(path)) return path;
  const std::vector<std::string> newest = list_checkpoints(path);
  if (newest.empty()) fail("{} holds no checkpoint; give a run folder that nmt-train has saved to", path);
  std::vector<std::string> candidates = rank_checkpoints(path);
  const size_t ranked = candidates.size();
  for (const std::string& other : newest) {
    if (std::find(candidates.begin(), candidates.end(), other) == candidates.end()) candidates.push_back(other);
  }
  for (size_t i = 0;; ++i) {
    try {
      const Checkpoint checkpoint(candidates[i]);
      // A damaged one is passed over here, if there is another to fall back on.
      if (i + 1 < candidates.size()) checkpoint.verify();
      const auto& score = checkpoint.header().score;
      note_later("using {}, the {}", candidates[i],
                 i < ranked && score
                     ? fmt::format("best by validation {} ({:.4g})", name_of(score->metric), score->value)
                     : "newest");
      return candidates[i];
    } catch (const DamagedFile& damage) {
      if (i + 1 == candidates.size()) throw;
      warn("skipping a checkpoint: {}", damage.what());
    }
  }
}

void prune_checkpoints(const std::string& run, int64_t keep_last, int64_t keep_best) {
  const std::vector<std::string> newest = list_checkpoints(run);
  std::vector<std::string> best = rank_checkpoints(run);
  best.resize(std::min(std::ssize(best), keep_best));
  for (int64_t i = keep_last; i < std::ssize(newest); ++i) {
    if (std::find(best.begin(), best.end(), newest[i]) != best.end()) continue;
    if (unlink(newest[i].c_str()) != 0 && errno != ENOENT) fail_system("remove", newest[i]);
  }
}

}  // namespace nmt::checkpoint
