// nmt-avg: averages the weights of checkpoints.
#include "base/diagnostics.h"
#include "base/overwrite.h"
#include "checkpoint/combine.h"
#include "checkpoint/run_folder.h"
#include "cli/command_line.h"

namespace nmt {
namespace {

std::vector<std::string> choose_from_run(const std::string& run, int64_t count, bool best) {
  std::vector<std::string> paths = best ? checkpoint::rank_checkpoints(run) : checkpoint::list_checkpoints(run);
  if (std::ssize(paths) < count) {
    fail("{} has only {}, not {}; ask for fewer, or train with {}", run,
         format_count(paths.size(), best ? "validated checkpoint" : "checkpoint"), count,
         best ? "--valid and a higher --keep-best" : "a shorter --save-every and a higher --keep-last");
  }
  paths.resize(count);
  return paths;
}

// If the run's job prunes one of them meanwhile, they are chosen again.
std::vector<checkpoint::Checkpoint> open_from_run(const std::string& run, int64_t count, bool best) {
  std::vector<checkpoint::Checkpoint> checkpoints;
  while (std::ssize(checkpoints) < count) {
    checkpoints.clear();
    for (const std::string& path : choose_from_run(run, count, best)) {
      if (auto opened = checkpoint::open_if_present(path)) checkpoints.push_back(std::move(*opened));
    }
  }
  return checkpoints;
}

int run(CommandLine& command) {
  std::vector<std::string> inputs;
  std::string output;
  int64_t last = 0, best = 0;
  int threads = 1;
  command.texts("CKPT", "CKPT", inputs, "Checkpoints, or with --last or --best one run folder").required();
  command.number("--last", last, 1, 1000, "Take the run's newest checkpoints");
  command.number("--best", best, 1, 1000, "Take the run's best checkpoints, by validation");
  command.text("-o,--output", "FILE", output, "The model to write").required();
  command.threads(threads);
  command.parse();

  if (last > 0 && best > 0) fail_usage("give --last or --best, not both");
  std::vector<checkpoint::Checkpoint> checkpoints;
  if (last + best > 0) {
    if (inputs.size() != 1) fail_usage("--last and --best take one run folder");
    inputs = {checkpoint::run_folder_of(inputs.front())};
    checkpoints = open_from_run(inputs.front(), last + best, best > 0);
  } else {
    for (const std::string& input : inputs) checkpoints.push_back(checkpoint::open_checkpoint(input));
  }
  for (const std::string& input : inputs) refuse_overwriting({"-o", output}, checkpoint::files_behind(input));
  checkpoint::average_checkpoints(checkpoints, output, checkpoint::Storage::fp32);
  inputs.clear();
  for (const checkpoint::Checkpoint& used : checkpoints) inputs.push_back(used.path());
  note("wrote the mean of {} to {}", join_list(inputs, ", "), output);
  return 0;
}

}  // namespace
}  // namespace nmt

int main(int argc, char** argv) {
  return nmt::run_tool(
      {"nmt-avg", "Averages the weights of checkpoints into one model.", "nmt-avg --last 5 run -o model.safetensors"},
      argc, argv, nmt::run);
}
