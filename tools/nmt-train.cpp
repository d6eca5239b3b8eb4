// nmt-train: trains a translation model on shards, alone or under mpirun.
#include "cli/command_line.h"
#include "comm/watchdog.h"
#include "corpus/transform.h"
#include "train/signals.h"
#include "train/trainer.h"

namespace nmt {
namespace {

void declare_flags(Command& command, train::SettingSet& given) {
  using train::Flag;
  for (const Flag& flag : train::all_flags()) {
    command.heading(flag.heading);
    const std::string names = (flag.letter.empty() ? "--" : "-" + flag.letter + ",--") + flag.name;
    if (flag.form == Flag::Form::toggle) {
      const auto set = [&given, &flag] { given.read(flag, "true", train::Source::user); };
      command.flag(names, set, flag.help);
      continue;
    }
    const Option option = command.option(names, flag.value_name, flag.help, [&given, &flag](const std::string& value) {
      if (value.empty() || value.find('\n') != std::string::npos)
        fail_usage("the value must be one line, and not empty");
      const bool extends = flag.form == Flag::Form::list && given.is_given(flag);
      given.read(flag, extends ? join_list({given.text(flag), value}) : value, train::Source::user);
    });
    flag.form == Flag::Form::list ? option.repeatable() : option.shows_default(flag.default_text);
  }
}

void offer_cures() {
  offer_cure(corpus::all_pairs_too_long, "raise --max-length, or check the segmentation");
  offer_cure(corpus::needs_tokenizer, "give -m BPE, or make the shards with nmt-shard --vocab BPE");
  offer_cure(corpus::has_no_merges, "leave out --bpe-dropout");
  offer_cure(corpus::cannot_swap, "leave out --both-directions");
  offer_cure(comm::no_progress, "if it is only slow, raise --timeout");
}

int run(CommandLine& command) {
  train::catch_pause_signals();
  train::SettingSet given;
  declare_flags(command, given);
  offer_cures();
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
