#include "report/history.h"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/diagnostics.h"
#include "base/units.h"
#include "checkpoint/run_folder.h"
#include "report/answer.h"
#include "report/log_reader.h"

namespace nmt::report {
namespace {

// A job that starts in this instant tries again for its lock.
bool is_locked(const std::string& run) {
  const std::string path = join_path(run, ".lock");
  const File lock(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK), path);
  return lock.descriptor() >= 0 && flock(lock.descriptor(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

// A running job may remove any of the files meanwhile.
std::optional<StoredCheckpoint> read_newest_checkpoint(const std::string& run) {
  StoredCheckpoint stored;
  for (const std::string& path : checkpoint::list_checkpoints(run)) {
    std::error_code gone;
    const auto bytes = static_cast<double>(std::filesystem::file_size(path, gone));
    if (gone) continue;
    ++stored.folder_count;
    stored.folder_bytes += bytes;
    if (!stored.path.empty()) continue;
    try {
      stored.tensors = checkpoint::SafetensorsReader(path).tensors();
      stored.path = path;
      stored.bytes = bytes;
    } catch (const Error& error) {
      if (path_exists(path)) warn("skipping a checkpoint: {}", error.what());
    }
  }
  return stored.path.empty() ? std::nullopt : std::optional(stored);
}

}  // namespace

std::string JobHistory::setting(const std::string& name) const {
  return settings.contains(name) ? settings.at(name) : "";
}

double JobHistory::number(const std::string& name) const {
  try {
    return name == "max-time" ? parse_duration(setting(name)) : parse_number(setting(name));
  } catch (const UsageError&) {
    return unknown;
  }
}

int JobHistory::hosts() const {
  std::set<std::string_view> names;
  for (const RankInfo& rank : ranks) names.insert(rank.host);
  return std::max(static_cast<int>(names.size()), 1);
}

std::string History::bleu_label() const {
  return fmt::format("{}, {}, tok:{}", bleu.beam == 1 ? "greedy" : "beam " + show_count(bleu.beam),
                     bleu.pairs < valid_set_pairs
                         ? show_count(bleu.pairs) + " of " + show_count(valid_set_pairs, "pair")
                         : "all pairs",
                     bleu.tokenize);
}

const JobHistory& History::timed_job() const {
  const auto worth = [](const JobHistory& job) { return std::min(job.timing.updates, 10.0); };
  return *std::max_element(jobs.rbegin(), jobs.rend(),
                           [&](const JobHistory& a, const JobHistory& b) { return worth(a) < worth(b); });
}

History read_history(const std::string& path) {
  const bool folder = is_folder(path);
  const std::string run = checkpoint::run_folder_of(path);
  const std::string log = folder ? join_path(run, telemetry::run_log_name) : path;
  if (folder && !path_exists(log)) fail("{} has no log.jsonl; give the folder that nmt-train was given with -o", run);
  // The lock comes first: a job that ends meanwhile has then left its last record.
  History history{.name = path, .running = folder && is_locked(run)};
  read_log(log, history);
  if (history.jobs.empty()) fail("{} holds no record yet; wait until nmt-train has started", log);
  history.running = history.running && history.jobs.back().end_reason.empty();
  if (folder) history.checkpoint = read_newest_checkpoint(run);
  return history;
}

}  // namespace nmt::report
