// nmt-shuffle: puts the lines of a file of any size in a random order.
#include "base/diagnostics.h"
#include "base/error.h"
#include "base/machine.h"
#include "base/scratch_file.h"
#include "cli/command_line.h"
#include "prepare/shuffle.h"

namespace nmt {
namespace {

int run(CommandLine& command) {
  std::string input, output_path;
  prepare::ShuffleOptions options;
  options.temp_folder = usual_temp_folder();
  options.memory = affordable_bytes(options.memory);
  const auto set_memory = [&](const std::string& text) {
    options.memory = parse_bytes(text);
    if (options.memory < 1024) fail_usage("{} is under 1K; give a size with its unit, such as 128M", text);
  };
  command.text("FILE", "FILE", input, "Lines or pairs; standard input by default");
  command.text("-o,--output", "FILE", output_path, "Write here, whole or not at all, in place of standard output");
  command.number("--seed", options.seed, 0, 9e18, "The order depends on this alone");
  command.option("--memory", "SIZE", "Hold at most this much text; the rest waits on disk", set_memory)
      .shows_default("1G");
  const Option temp = command.text("--temp-dir", "DIR", options.temp_folder, "Where the rest waits");
  command.threads(options.threads);
  offer_cure(bad_temp_folder, "choose another --temp-dir");
  command.parse();
  if (temp.given() && !is_folder(options.temp_folder)) {
    fail("{} is not a folder; give --temp-dir one that exists", options.temp_folder);
  }

  Output output(output_path);
  const prepare::ShuffleSummary summary = prepare::shuffle_file(input, options, output);
  output.commit();
  note("shuffled {}{}", format_count(summary.lines, "line"),
       summary.used_disk ? " through " + options.temp_folder : "");
  return 0;
}

}  // namespace
}  // namespace nmt

int main(int argc, char** argv) {
  return nmt::run_tool({"nmt-shuffle", "Puts lines in a random order, in bounded memory.",
                        "nmt-clean train.en train.de | nmt-shuffle --seed 7 >train.tsv"},
                       argc, argv, nmt::run);
}
