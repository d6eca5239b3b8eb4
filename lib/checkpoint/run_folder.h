// The checkpoints of a run folder: their names, their ranking, and which one a RUN argument means.
#pragma once

#include "checkpoint/checkpoint.h"

namespace nmt::checkpoint {

std::string checkpoint_path(const std::string& run, int64_t update);

// Newest first.
std::vector<std::string> list_checkpoints(const std::string& run);

// Those that were validated, by the metric of the newest such one: best first and, among equals, newest first.
// One whose header is damaged is left out, with a warning.
std::vector<std::string> rank_checkpoints(const std::string& run);

// A file is itself. A run folder is its best intact checkpoint if any was validated, else its newest; that is printed.
std::string resolve_checkpoint(const std::string& path);

// Removes all but the newest `keep_last` and the best `keep_best`.
void prune_checkpoints(const std::string& run, int64_t keep_last, int64_t keep_best);

// Whether the path is a checkpoint or a run folder, as against a tokenizer or shards.
bool holds_model(const std::string& path);

}  // namespace nmt::checkpoint
