#include "checkpoint/run_folder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/atomic_folder.h"
#include "base/diagnostics.h"

namespace nmt::checkpoint {
namespace {

constexpr std::string_view name_start = "ckpt-", name_end = ".safetensors";

bool is_checkpoint_name(std::string_view name) {
  if (!name.starts_with(name_start) || !name.ends_with(name_end)) return false;
  const std::string_view digits = name.substr(name_start.size(), name.size() - name_start.size() - name_end.size());
  return digits.size() >= 8 && digits.find_first_not_of("0123456789") == std::string_view::npos;
}

bool is_run(const std::string& path) {
  return is_folder(path) && (path_exists(join_path(path, "config.toml")) || path_exists(join_path(path, "log.jsonl")) ||
                             !list_checkpoints(path).empty());
}

// The model that a pipeline has left in its folder, or "". A Hugging Face folder has a file of the same name.
std::string pipeline_model(const std::string& folder) {
  const std::string model = join_path(folder, "model.safetensors");
  return path_exists(model) && !path_exists(join_path(folder, "config.json")) && list_checkpoints(folder).empty()
             ? model
             : "";
}

// Empty if the run's job has pruned the choice, which means that there is a better one by now.
std::optional<Checkpoint> open_best(const std::string& run) {
  std::vector<std::string> candidates = rank_checkpoints(run);
  const size_t ranked = candidates.size();
  for (const std::string& other : list_checkpoints(run)) {
    if (std::find(candidates.begin(), candidates.end(), other) == candidates.end()) candidates.push_back(other);
  }
  if (candidates.empty()) fail("{} holds no checkpoint; give a run folder that nmt-train has saved to", run);
  for (size_t i = 0;; ++i) {
    try {
      std::optional<Checkpoint> checkpoint = open_if_present(candidates[i]);
      if (!checkpoint) return std::nullopt;
      // A damaged one is passed over here, if there is another to fall back on.
      if (i + 1 < candidates.size()) checkpoint->verify();
      const auto& score = checkpoint->header().score;
      note_later("using {}, the {}", candidates[i],
                 i < ranked && score ? fmt::format("best by validation {} ({:.4g}{}{})", name_of(score->metric),
                                                   score->value, score->basis.empty() ? "" : ", ", score->basis)
                                     : "newest");
      return checkpoint;
    } catch (const DamagedFile& damage) {
      if (i + 1 == candidates.size()) throw;
      warn("skipping a checkpoint: {}", damage.what());
    }
  }
}

}  // namespace

// A safetensors file starts with a small 64-bit length and a brace, as no tokenizer or dictionary does.
bool holds_model(const std::string& path) {
  if (is_folder(path)) return is_run(run_folder_of(path)) || !pipeline_model(path).empty();
  struct stat status {};
  std::array<char, 9> start{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_size < std::ssize(start)) return false;
  File::open_for_reading(path).read_at(0, start);
  return std::string_view(start.data() + 4, 5) == std::string_view("\0\0\0\0{", 5);
}

std::vector<std::string> files_behind(const std::string& path) {
  if (!is_folder(path)) return {path};
  std::vector<std::string> files;
  if (!holds_model(path)) {
    for (const std::string& name : folder_entries(path)) files.push_back(join_path(path, name));
    return files;
  }
  const std::string run = run_folder_of(path);
  files = list_checkpoints(run);
  for (const char* name : {"config.toml", "log.jsonl", ".lock"}) files.push_back(join_path(run, name));
  if (const std::string model = pipeline_model(path); !model.empty()) files.push_back(model);
  return files;
}

std::string run_folder_of(const std::string& path) {
  const std::string inner = join_path(path, "run");
  return is_run(inner) && !is_run(path) ? inner : path;
}

std::string checkpoint_path(const std::string& run, int64_t update) {
  return join_path(run, fmt::format("{}{:08}{}", name_start, update, name_end));
}

std::vector<std::string> list_checkpoints(const std::string& run) {
  std::error_code code;
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(run, code)) {
    if (!is_checkpoint_name(entry.path().filename().native())) continue;
    std::error_code ignored;
    if (!entry.is_symlink(ignored) || path_exists(entry.path())) paths.push_back(entry.path());
  }
  if (code) fail_system("list", run, code.value());
  std::sort(paths.begin(), paths.end(), [](const std::string& a, const std::string& b) {
    return a.size() != b.size() ? a.size() > b.size() : a > b;
  });
  return paths;
}

std::optional<Checkpoint> open_if_present(const std::string& path) {
  try {
    return Checkpoint(path);
  } catch (const Error&) {
    if (path_exists(path)) throw;
    return std::nullopt;
  }
}

std::vector<SavedCheckpoint> survey_checkpoints(const std::string& run) {
  std::vector<SavedCheckpoint> saved;
  for (const std::string& path : list_checkpoints(run)) {
    try {
      if (const std::optional<Checkpoint> checkpoint = open_if_present(path))
        saved.push_back({path, checkpoint->header().score, !checkpoint->header().state.empty()});
    } catch (const DamagedFile& damage) {
      warn("skipping a checkpoint: {}", damage.what());
    }
  }
  return saved;
}

std::vector<std::vector<std::string>> rank_by_score(std::span<const SavedCheckpoint> newest_first) {
  struct Way {
    ValidationScore example;
    std::multimap<double, std::string, std::greater<>> by_merit;
  };
  std::vector<Way> ways;
  for (const SavedCheckpoint& saved : newest_first) {
    if (!saved.score) continue;
    const ValidationScore& score = *saved.score;
    const auto found = std::ranges::find_if(ways, [&](const Way& way) { return way.example.is_comparable(score); });
    (found != ways.end() ? *found : ways.emplace_back(Way{score})).by_merit.emplace(score.merit(), saved.path);
  }
  std::vector<std::vector<std::string>> rankings;
  for (const Way& way : ways) {
    std::vector<std::string>& paths = rankings.emplace_back();
    for (const auto& [merit, path] : way.by_merit) paths.push_back(path);
  }
  return rankings;
}

std::vector<std::string> rank_checkpoints(const std::string& run) {
  std::vector<std::string> paths;
  for (const std::vector<std::string>& ranking : rank_by_score(survey_checkpoints(run)))
    paths.insert(paths.end(), ranking.begin(), ranking.end());
  return paths;
}

Checkpoint open_checkpoint(const std::string& path) {
  if (!is_folder(path)) return Checkpoint(path);
  if (const std::string model = pipeline_model(path); !model.empty()) {
    note_later("using {}", model);
    return Checkpoint(model);
  }
  for (const std::string run = run_folder_of(path);;) {
    if (std::optional<Checkpoint> checkpoint = open_best(run)) return std::move(*checkpoint);
  }
}

}  // namespace nmt::checkpoint
