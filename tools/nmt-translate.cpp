// nmt-translate: translates lines of raw text.
#include "base/clock.h"
#include "base/command_line.h"
#include "base/message.h"
#include "base/output.h"
#include "checkpoint/run_folder.h"
#include "decode/translator.h"
#include "device/open_device.h"
#include "text/line_reader.h"

namespace nmt {
namespace {

Lexicon choose_lexicon(const Checkpoint& checkpoint, const std::string& tokenizer_path) {
  Lexicon own = checkpoint.read_lexicon();
  if (tokenizer_path.empty()) {
    if (!own.has_tokenizer())
      note_later("this model has no tokenizer, so it translates tokens; give -m BPE for raw text");
    return own;
  }
  std::string tokenizer = load_any_tokenizer(tokenizer_path);
  if (own.has_tokenizer() && tokenizer != own.tokenizer_bytes()) {
    fail("{} is not the tokenizer that {} was trained with; leave out -m", tokenizer_path, checkpoint.path());
  }
  return {own.vocabulary(), std::move(tokenizer), tokenizer_path};
}

int run(CommandLine& command) {
  std::string model, input_path, output_path, tokenizer, precision = "auto", length_norm = "power";
  DeviceRequest request;
  SearchOptions options;
  int n_best = 0;
  command.text("CKPT", "CKPT", model, "A checkpoint, or a run folder").required();
  command.text("FILE", "FILE", input_path, "One sentence a line; standard input by default");
  command.text("-o,--output", "FILE", output_path, "Write here, whole or not at all, in place of standard output");
  command.text("-m,--model", "BPE", tokenizer, "The tokenizer, for a checkpoint that has none");
  const Option beam = command.number("--beam", options.beam, 1, 256, "Hypotheses to follow; 1 is greedy");
  command.choice("--length-norm", length_norm, {"power", "gnmt"},
                 "Divide a score by length^X, or by ((5 + length) / 6)^X");
  command.number("--length-penalty", options.length_penalty, 0, 10, "That X; higher favours longer output");
  command.number("--n-best", n_best, 1, 256, "Print this many of `line number<TAB>score<TAB>text` for each line");
  command.number("--batch-tokens", options.batch_tokens, 1, 1 << 20,
                 "Source tokens a batch; by default what suits the device");
  command.choice("--device", request.kind, {"auto", "cpu", "cuda"}, "Auto takes a GPU if there is one");
  command.choice("--precision", precision, {"auto", "fp32", "bf16", "fp16"}, "Of weights and activations");
  command.threads(request.threads);
  command.parse();
  if (n_best > options.beam && beam.given()) fail_usage("--n-best {} needs a --beam at least as wide", n_best);
  options.beam = std::max(options.beam, n_best);
  options.gnmt_norm = length_norm == "gnmt";

  LineReader input(input_path);
  Output output(output_path);
  const Checkpoint checkpoint(resolve_checkpoint(model));
  const std::unique_ptr<Device> device = open_device(request);
  Translator translator(*device, checkpoint, choose_lexicon(checkpoint, tokenizer),
                        dtype_named(precision, device->traits().precision), options);
  const double start = steady_seconds();
  const TranslationCounts counts = translator.translate(input, output, n_best);
  output.commit();
  note("translated {} into {} in {} on {}", format_count(counts.lines, "line"),
       format_count(counts.output_tokens, "token"), format_duration(steady_seconds() - start),
       device->traits().description);
  if (counts.unknown_tokens * 10 > counts.source_tokens) {
    warn("{} of {} were unknown to the model; check the language, and the segmentation",
         format_count(counts.unknown_tokens), format_count(counts.source_tokens, "input token"));
  }
  return 0;
}

}  // namespace
}  // namespace nmt

int main(int argc, char** argv) {
  return nmt::run_tool(
      {"nmt-translate", "Translates raw text, line by line.", "echo 'A dog runs.' | nmt-translate run"}, argc, argv,
      nmt::run);
}
