// The checkpoints of a run folder: their names, their ranking, and which one a RUN argument means.
#pragma once

#include "checkpoint/checkpoint.h"

namespace nmt::checkpoint {

std::string checkpoint_path(const std::string& run, int64_t update);

// The run of a folder that pipelines/train.sh made; any other path is returned as it is.
std::string run_folder_of(const std::string& path);

// Newest first, without links that lead nowhere. A running job may prune any of them before it is opened.
std::vector<std::string> list_checkpoints(const std::string& run);

// Empty if the file has gone.
std::optional<Checkpoint> open_if_present(const std::string& path);

struct SavedCheckpoint {
  std::string path;
  std::optional<ValidationScore> score;
  bool can_resume = true;
};

// Newest first. One whose header is damaged is left out, with a warning.
std::vector<SavedCheckpoint> survey_checkpoints(const std::string& run);

// The paths of those that were validated: best first and, among equals, newest first. Scores that were measured in
// different ways cannot be compared, so each way has its own ranking, and the latest way comes first.
std::vector<std::vector<std::string>> rank_by_score(std::span<const SavedCheckpoint> newest_first);
// All the rankings of a run, end to end.
std::vector<std::string> rank_checkpoints(const std::string& run);

// A file is itself. A run folder is its best intact checkpoint if any was validated, else its newest. A folder of
// pipelines/train.sh is its model, or its run while it has none. The choice is printed.
Checkpoint open_checkpoint(const std::string& path);

// Whether the path is something that open_checkpoint() takes, as against a tokenizer or shards.
bool holds_model(const std::string& path);

// The files that an output must not replace while this path is an input: a file itself, what nmt-train keeps in a run,
// or all of any other folder, such as one of shards.
std::vector<std::string> files_behind(const std::string& path);

}  // namespace nmt::checkpoint
