// nmt-ckpt: shows, checks, compares, shrinks, imports and exports checkpoints.
#include "base/command_line.h"
#include "base/message.h"
#include "base/overwrite.h"
#include "checkpoint/combine.h"
#include "checkpoint/inspect.h"
#include "checkpoint/run_folder.h"
#include "convert/export.h"
#include "convert/import.h"

namespace nmt {
namespace {

// A run folder means all its checkpoints here: falling back to an intact one would hide the damage.
int verify(const std::string& path) {
  const bool folder = is_folder(path);
  std::vector<std::string> paths = folder ? checkpoint::files_behind(path) : std::vector{path};
  if (folder) std::erase_if(paths, [](const std::string& file) { return !file.ends_with(".safetensors"); });
  if (paths.empty()) fail("{} holds no checkpoint; give a run folder that nmt-train has saved to", path);
  int status = 0;
  for (const std::string& file : paths) {
    try {
      const checkpoint::Checkpoint checkpoint(file);
      checkpoint.verify();
      checkpoint.read_lexicon();
      print_result(file + ": OK\n");
    } catch (const Error& error) {
      if (folder && !path_exists(file)) continue;  // The run's job has pruned it.
      print_message(error.what());
      status = 1;
    }
  }
  return status;
}

void declare_direction(Command& command, convert::Direction& direction) {
  command.option("--prefix", "TEXT", "Words to put before each source, as T5 needs",
                 [&](const std::string& text) { direction.prefix = text; });
  command.option("--langs", "SRC,TGT", "The languages, as the model names them",
                 [&](const std::string& text) { direction.set_languages(text); });
}

int run(CommandLine& command) {
  std::string path, other, output, dtype = "fp32", format = "hf";
  bool json = false, no_statistics = false, segmented = false;
  int threads = 1;
  convert::Direction direction;
  const auto subcommand = [&](const char* name, const char* description, const char* example) {
    Command made = command.subcommand(name, description, example);
    made.text("CKPT", "CKPT", path, "A checkpoint, or a run folder").required();
    made.threads(threads);
    return made;
  };
  Command inspect =
      subcommand("inspect", "List every variable, with totals by role and by layer", "nmt-ckpt inspect run");
  inspect.flag("--json", json, "Print JSON");
  inspect.flag("--no-statistics", no_statistics, "Read only the header");
  const Command verifying =
      subcommand("verify", "Check every checksum; of a run, in every checkpoint", "nmt-ckpt verify run");
  Command diff =
      subcommand("diff", "Compare two checkpoints; exit 1 if their weights differ", "nmt-ckpt diff run other-run");
  diff.text("OTHER", "CKPT", other, "The second checkpoint or run").required();
  Command strip =
      subcommand("strip", "Keep only what translation needs", "nmt-ckpt strip run --dtype bf16 -o model.safetensors");
  strip.choice("--dtype", dtype, {"fp32", "bf16", "fp16"}, "The type of the weights");
  strip.text("-o,--output", "FILE", output, "The file to write").required();
  Command importing =
      command.subcommand("import", "Make a checkpoint of a Marian, M2M100, NLLB or T5 model, or of an export",
                         "nmt-ckpt import t5-small --langs en,de -o t5.safetensors");
  importing.text("DIR", "DIR", path, "A Hugging Face folder").required();
  importing.text("-o,--output", "FILE", output, "The file to write").required();
  declare_direction(importing, direction);
  importing.threads(threads);
  Command exporting =
      subcommand("export", "Write a folder for transformers and CTranslate2", "nmt-ckpt export run -o hf");
  exporting.choice("--format", format, {"hf"}, "Hugging Face");
  exporting.flag("--segmented", segmented, "Leave the tokenizer out, so that the model takes tokens between spaces");
  exporting.text("-o,--output", "DIR", output, "The folder to write").required();
  command.parse();

  if (path.empty())
    fail_usage("name a subcommand: inspect, verify, diff, strip, import or export; see nmt-ckpt --help");
  if (verifying.chosen()) return verify(path);
  if (importing.chosen()) {
    if (path_exists(path)) refuse_overwriting({"-o", output}, checkpoint::files_behind(path));
    note("wrote {}, {}", output, convert::import_model(path, output, direction));
    return 0;
  }
  const checkpoint::Checkpoint checkpoint = checkpoint::open_checkpoint(path);
  if (diff.chosen()) {
    const checkpoint::Comparison comparison =
        checkpoint::compare_checkpoints(checkpoint, checkpoint::open_checkpoint(other));
    print_result(comparison.report);
    return comparison.same_weights ? 0 : 1;
  }
  if (strip.chosen()) {
    // A model may be stripped in place, but not a checkpoint that a run could resume from.
    if (is_folder(path) || !checkpoint.header().state.empty() || !is_replaced(output))
      refuse_overwriting({"-o", output}, checkpoint::files_behind(path));
    checkpoint::average_checkpoints({&checkpoint, 1}, output, value_named<DType>(dtype).value_or(DType::f32));
    note("wrote the {} weights and the tokenizer to {}", dtype, output);
  } else if (exporting.chosen()) {
    note("wrote {} to {}; its README.md shows how to use it", convert::export_model(checkpoint, output, segmented),
         output);
  } else {
    print_result(json ? checkpoint::inspect_as_json(checkpoint, !no_statistics)
                      : checkpoint::inspect_as_text(checkpoint, !no_statistics));
  }
  return 0;
}

}  // namespace
}  // namespace nmt

int main(int argc, char** argv) {
  return nmt::run_tool(
      {"nmt-ckpt", "Shows, checks, compares, shrinks, imports and exports checkpoints.", "nmt-ckpt inspect run"}, argc,
      argv, nmt::run);
}
