// nmt-train: trains a translation model on shards, alone or under mpirun.
#include "cli/command_line.h"
#include "train/signals.h"
#include "train/trainer.h"

namespace nmt {
namespace {

int run(CommandLine& command) {
  train::catch_pause_signals();
  train::SettingSet given;
  given.declare(command);
  // Joining needs --timeout, but only once the ranks have joined can one of them speak for all about wrong flags.
  std::exception_ptr wrong_flags;
  try {
    command.parse();
  } catch (const UsageError&) {
    wrong_flags = std::current_exception();
  }
  const std::unique_ptr<comm::Cluster> cluster = comm::Cluster::join(given->timeout);
  cluster->together([&] {
    if (wrong_flags) std::rethrow_exception(wrong_flags);
  });
  const int status = train::train(*cluster, given);
  cluster->close();
  return status;
}

}  // namespace
}  // namespace nmt

int main(int argc, char** argv) {
  return nmt::run_tool(
      {"nmt-train", "Trains a translation model on shards, alone or under mpirun. The same command again resumes.",
       "nmt-train --data shards/train --valid shards/valid --max-time 3m -o run"},
      argc, argv, nmt::run);
}
