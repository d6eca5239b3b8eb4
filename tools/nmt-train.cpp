// nmt-train: trains a translation model on shards, alone or under mpirun.
#include "base/command_line.h"
#include "base/machine.h"
#include "train/settings.h"
#include "train/signals.h"
#include "train/trainer.h"

namespace nmt {
namespace {

int run(CommandLine& command) {
  catch_pause_signals();
  Cluster cluster(open_transport(), host_name());
  Fields given;
  declare_settings(command, given);
  cluster.together([&] { command.parse(); });
  const int status = train(cluster, given);
  cluster.close();
  return status;
}

}  // namespace
}  // namespace nmt

int main(int argc, char** argv) {
  return nmt::run_tool(
      {"nmt-train", "Trains a translation model on shards, alone or under mpirun. The same command again resumes.",
       "nmt-train --data shards/train --valid shards/valid --arch tiny --max-time 3m -o run"},
      argc, argv, nmt::run);
}
