// nmt-avg: averages the weights of checkpoints, or makes the best model of a run.
#include "base/diagnostics.h"
#include "base/overwrite.h"
#include "checkpoint/combine.h"
#include "checkpoint/run_folder.h"
#include "cli/device_flags.h"
#include "score/document.h"
#include "translate/choice.h"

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

void choose_by_bleu(const std::string& run, const std::string& source, const std::string& reference,
                    const device::DeviceRequest& device, const std::string& output) {
  refuse_overwriting({"-o", output}, checkpoint::files_behind(run));
  refuse_overwriting({"-o", output}, {source, reference});
  score::Document sources = score::read_document(source, score::Content::source),
                  references = score::read_document(reference);
  score::align_documents({&sources, &references});
  const std::string chosen = translate::choose_model(run, {sources.lines, references.lines}, device, output,
                                                     [](const std::string& name, const translate::Trial& trial) {
                                                       note("validation BLEU is {:.1f} for {}", trial.bleu, name);
                                                     });
  note("wrote {} to {}", chosen, output);
}

int run(CommandLine& command) {
  std::vector<std::string> inputs;
  std::string output, source, reference;
  int64_t last = 0, best = 0;
  device::DeviceRequest device;
  command.texts("CKPT", "CKPT", inputs, "Checkpoints, or with --last, --best or --source one run folder").required();
  command.number("--last", last, 1, 1000, "Take the run's newest checkpoints");
  command.number("--best", best, 1, 1000, "Take the run's best checkpoints, by validation");
  command.text("--source", "FILE", source,
               "Validation text: take the checkpoints and length penalty that translate it best");
  command.text("--reference", "FILE", reference, "Its correct translations");
  command.text("-o,--output", "FILE", output, "The model to write").required();
  declare_device_flags(command, device);
  command.parse();

  if (last > 0 && best > 0) fail_usage("give --last or --best, not both");
  if (!source.empty() || !reference.empty()) {
    if (source.empty() || reference.empty() || last + best > 0 || inputs.size() != 1 || !is_folder(inputs.front()))
      fail_usage("give --source and --reference together, with one run folder, and without --last or --best");
    choose_by_bleu(checkpoint::run_folder_of(inputs.front()), source, reference, device, output);
    return 0;
  }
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
