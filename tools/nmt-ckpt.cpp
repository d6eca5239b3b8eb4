// nmt-ckpt: shows, checks, compares, shrinks, imports and exports checkpoints.
#include "base/diagnostics.h"
#include "base/overwrite.h"
#include "checkpoint/combine.h"
#include "checkpoint/inspect.h"
#include "checkpoint/run_folder.h"
#include "cli/command_line.h"
#include "convert/edit_vocabulary.h"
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
      note("{}", error.what());
      status = 1;
    }
  }
  return status;
}

void declare_direction(Command& command, convert::Direction& direction) {
  command.option("--prefix", "TEXT", "Words to put before each source, as T5 needs",
                 [&](const std::string& text) { direction.prefix = text; });
  command.option("--langs", "SRC,TGT", "The languages, such as en,de; for a model that has several, its default",
                 [&](const std::string& text) { direction.set_languages(text); });
  command.option("--corpus-langs", "SRC,TGT", "The same, but only for a model that has several",
                 [&](const std::string& text) {
                   direction.set_languages(text);
                   direction.is_of_corpus = true;
                 });
}

struct Arguments {
  std::string path, other, output, dtype = "fp32", format = "auto";
  std::vector<std::string> texts;
  bool json = false, no_statistics = false, segmented = false;
  convert::Tagging tagging;
  double length_penalty = -1;
  int threads = 1;
};

// A model may be changed in place, unless that loses some of its weights, or the state that a run could resume from.
void check_output(const Arguments& given, const checkpoint::Checkpoint& checkpoint, bool is_lossy) {
  if (is_lossy || is_folder(given.path) || !checkpoint.header().state.empty() || !is_replaced(given.output))
    refuse_overwriting({"-o", given.output}, checkpoint::files_behind(given.path));
  refuse_overwriting({"-o", given.output}, given.texts);
}

// Those that a recipe has left beside its model.
std::string test_scores_of(const std::string& folder) {
  const std::string scores = join_path(folder, "test.score");
  return path_exists(scores) && path_exists(join_path(folder, "model.safetensors")) ? read_file(scores, 1 << 16) : "";
}

int run(CommandLine& command) {
  Arguments given;
  const auto subcommand = [&](const char* name, const char* description, const char* example) {
    Command made = command.subcommand(name, description, example);
    const bool imports = std::string_view(name) == "import";
    made.text(imports ? "MODEL" : "CKPT", imports ? "MODEL" : "CKPT", given.path,
              imports ? "A Hugging Face folder, Marian's .npz or .bin, or fairseq's .pt"
                      : "A checkpoint, or a run folder")
        .required();
    made.threads(given.threads);
    return made;
  };
  Command inspect =
      subcommand("inspect", "List every variable, with totals by role and by layer", "nmt-ckpt inspect run");
  inspect.flag("--json", given.json, "Print JSON");
  inspect.flag("--no-statistics", given.no_statistics, "Read only the header");
  const Command verifying =
      subcommand("verify", "Check every checksum; of a run, in every checkpoint", "nmt-ckpt verify run");
  Command diff =
      subcommand("diff", "Compare two checkpoints; exit 1 if their weights differ", "nmt-ckpt diff run other-run");
  diff.text("OTHER", "CKPT", given.other, "The second checkpoint or run").required();
  Command strip =
      subcommand("strip", "Keep only what translation needs", "nmt-ckpt strip run --dtype bf16 -o model.safetensors");
  strip.choice("--dtype", given.dtype, all_names<checkpoint::Storage>(), "The type of the weights");
  const Option penalty = strip.number("--length-penalty", given.length_penalty, 0, checkpoint::most_length_penalty,
                                      "Store this as the model's default for nmt-translate");
  Command importing = subcommand("import", "Make a checkpoint of a pretrained model, or of an export",
                                 "nmt-ckpt import t5-small --langs en,de -o t5.safetensors");
  importing.texts("--vocab", "FILE", given.texts,
                  "A vocabulary, dictionary or codes file, the source's first; by default those beside MODEL");
  Command trim = subcommand("trim", "Keep only the subwords that some texts need",
                            "nmt-ckpt trim nllb.safetensors train.tsv more.en -o small.safetensors");
  Command extend = subcommand("extend", "Add the characters of some texts that the vocabulary lacks",
                              "nmt-ckpt extend t5.safetensors train.tsv -o wider.safetensors");
  for (Command* reading : {&trim, &extend})
    reading->texts("TEXT", "FILE", given.texts, "Lines of raw text, or pairs in any format of nmt-clean").required();
  Command tag = subcommand(
      "tag", "Add tags to the vocabulary, state a model's languages, or change an imported model's prefix",
      "nmt-ckpt tag nllb.safetensors --add gsw_Latn --like deu_Latn --langs eng_Latn,gsw_Latn -o new.safetensors");
  tag.texts("--add", "TAG", given.tagging.added, "A new token that always stays whole; may be repeated");
  tag.text("--like", "TAG", given.tagging.like, "The token that new ones start out as; by default the mean of all");
  for (Command* directed : {&importing, &tag}) declare_direction(*directed, given.tagging.direction);
  for (Command* writing : {&strip, &importing, &trim, &extend, &tag})
    writing->text("-o,--output", "FILE", given.output, "The file to write").required();
  Command exporting = subcommand("export", "Write a folder for transformers and CTranslate2, or for Marian",
                                 "nmt-ckpt export run -o hf");
  exporting.choice(
      "--format", given.format, all_names<convert::ExportFormat>(),
      "Marian's layout takes a post-norm model to CTranslate2; auto is hf, but for a model from Marian's own files");
  exporting.flag("--segmented", given.segmented,
                 "Leave the tokenizer out, so that the model takes tokens between spaces");
  exporting.text("-o,--output", "DIR", given.output, "The folder to write").required();
  command.parse();
  offer_cure(convert::export_needs_segmented, "--segmented leaves segmenting to you");
  offer_cure(convert::export_options_unfit, "leave out --format and --segmented");
  offer_cure(convert::needs_vocabularies, "name its own files with --vocab, the source's first");
  offer_cure(convert::needs_prefix, "give --prefix TEXT");

  const std::string &path = given.path, &output = given.output;
  if (path.empty())
    fail_usage(
        "name a subcommand: inspect, verify, diff, strip, import, trim, extend, tag or export; see nmt-ckpt --help");
  if (tag.chosen() && given.tagging.added.empty() &&
      (!given.tagging.direction.is_given() || !given.tagging.like.empty()))
    fail_usage("give --add TAG, or without --like only --prefix or --langs");
  if (verifying.chosen()) return verify(path);
  if (importing.chosen()) {
    if (path_exists(path)) refuse_overwriting({"-o", output}, checkpoint::files_behind(path));
    refuse_overwriting({"-o", output}, given.texts);
    note("wrote {}, {}", output, convert::import_model(path, output, given.tagging.direction, given.texts));
    return 0;
  }
  const checkpoint::Checkpoint checkpoint = checkpoint::open_checkpoint(path);
  if (diff.chosen()) {
    const checkpoint::Comparison comparison =
        checkpoint::compare_checkpoints(checkpoint, checkpoint::open_checkpoint(given.other));
    print_result(comparison.report);
    return comparison.same_weights ? 0 : 1;
  }
  const auto storage = value_named<checkpoint::Storage>(given.dtype).value_or(checkpoint::Storage::fp32);
  const bool rounds = storage != checkpoint::Storage::fp32 && storage != checkpoint.storage();
  if (strip.chosen() || trim.chosen() || extend.chosen() || tag.chosen())
    check_output(given, checkpoint, rounds || trim.chosen());
  if (strip.chosen()) {
    checkpoint::average_checkpoints({&checkpoint, 1}, output, storage,
                                    penalty.given() ? std::optional(given.length_penalty) : std::nullopt);
    note("wrote the {} weights and the tokenizer to {}", given.dtype, output);
  } else if (trim.chosen()) {
    note("wrote {}, {}", output, convert::trim_model(checkpoint, given.texts, output));
  } else if (extend.chosen()) {
    note("wrote {}, {}", output, convert::extend_model(checkpoint, given.texts, output));
  } else if (tag.chosen()) {
    note("wrote {}, {}", output, convert::tag_model(checkpoint, given.tagging, output));
  } else if (exporting.chosen()) {
    const convert::ExportFormat format = *value_named<convert::ExportFormat>(given.format);
    note("wrote {} to {}; its README.md shows how to use it",
         convert::export_model(checkpoint, output, {given.segmented, format, test_scores_of(path)}), output);
  } else {
    print_result(given.json ? checkpoint::inspect_as_json(checkpoint, !given.no_statistics)
                            : checkpoint::inspect_as_text(checkpoint, !given.no_statistics));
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
