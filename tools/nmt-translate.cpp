// nmt-translate: translates lines of raw text or a document, or scores pairs.
#include <unistd.h>

#include <filesystem>

#include "base/clock.h"
#include "base/overwrite.h"
#include "base/strings.h"
#include "checkpoint/run_folder.h"
#include "cli/answer_document.h"
#include "cli/answer_lines.h"
#include "cli/device_flags.h"
#include "corpus/lexicon_source.h"
#include "device/codes.h"
#include "text/unicode.h"

namespace nmt {
namespace {

using Form = LineOptions::Form;

struct Arguments {
  translate::ModelFiles files;
  std::string input, output, format, glossary, terms;
  std::vector<std::string> memories;
  device::DeviceRequest device;
  translate::Request request;
  LineOptions lines;
};

Arguments parse(CommandLine& command) {
  Arguments given;
  translate::Request& request = given.request;
  std::string model, length_norm = "power";
  double length_penalty = 1;
  int n_best = 0;
  bool json = false, score_pairs = false;
  command.text("CKPT", "CKPT", model, "A checkpoint, or a run folder").required();
  command.text("FILE", "FILE", given.input,
               "A document, or a sentence or paragraph on each line; standard input by default");
  command.text("-o,--output", "FILE", given.output,
               "Write here, whole or not at all. A catalogue that is there keeps its translations");
  command.choice("--format", given.format, formats::document_format_names(), "Of FILE, if its ending does not say");
  command.text("-m,--model", "BPE", given.files.tokenizer_name, "The tokenizer, for a checkpoint that has none");
  command.texts("--ensemble", "CKPT", given.files.paths, "A further model with the same vocabulary; may be repeated");
  command.text("--glossary", "FILE", given.glossary,
               "Terms and their required translations, in any format of nmt-clean");
  command.texts("--memory", "FILE", given.memories,
                "Earlier translations to reuse, in any format of nmt-clean; may be repeated");
  command.text("--terms", "FILE", given.terms, "Line N has the terms of input line N: source, tab, target, repeated");
  command.text("--language", "CODE", request.language, "The language to translate into, such as de");
  command.text("--source-language", "CODE", request.source_language, "The language to translate from");
  command.flag("--json", json, "Print an object for each line or passage, with its text, score and issues");
  command.flag("--align", request.aligns, "With --json: add the word alignment");
  command.flag("--skip-failed", given.lines.skips_failed,
               "Answer with an empty line where the translation is of no use");
  command.flag(
      "--no-split", [&] { request.splits = false; }, "Do not split lines into sentences");
  command.flag(
      "--no-protect", [&] { request.protects = false; },
      "The bare model: no splitting, and no care for placeholders, tags or capitals");
  command.flag("--replace-invalid", given.lines.replaces_invalid, "Warn of bytes that are not UTF-8, and go on");
  const Option beam =
      command.number("--beam", request.beam, 1, translate::widest_beam, "Hypotheses to follow; 1 is greedy");
  command.flag(
      "--no-prune", [&] { request.prunes = false; }, "Plain beam search over all tokens, as other toolkits have it");
  command.choice("--length-norm", length_norm, {"power", "gnmt"},
                 "Divide a score by length^X, or by ((5 + length) / 6)^X");
  const Option penalty = command.number("--length-penalty", length_penalty, 0, checkpoint::most_length_penalty,
                                        "That X; higher favours longer output. A model may store its own default");
  command.number("--n-best", n_best, 1, translate::widest_beam,
                 "Print this many of `line number<TAB>score<TAB>text` for each line");
  command.flag("--sample", request.samples, "Draw each token at random, in place of beam search");
  const Option top_k = command.number("--top-k", request.top_k, 0, model::most_vocabulary,
                                      "Sample among this many of the likeliest tokens; 0 is all");
  const Option temperature =
      command.number("--temperature", request.temperature, 0.01, 100, "Sample from probabilities to the power 1 / X");
  command.number("--seed", request.seed, 0, 9e18, "Of the samples");
  command.flag("--score-pairs", score_pairs, "Read source<TAB>target, and print the score of each target");
  command.number("--batch-tokens", request.batch_tokens, 1, 1 << 20,
                 "Source tokens a batch; by default what suits the device");
  declare_device_flags(command, given.device);
  command.parse();

  const bool has_beam = beam.given() && request.beam > 1;
  if (score_pairs && (request.samples || has_beam || n_best > 0 || json || given.lines.skips_failed))
    fail_usage("--score-pairs does not search; leave out --sample, --beam, --n-best, --json and --skip-failed");
  if (request.samples && has_beam)
    fail_usage("--sample follows one hypothesis; leave out --beam, and use --n-best for more samples");
  if (!request.samples && (top_k.given() || temperature.given())) fail_usage("--top-k and --temperature need --sample");
  if (!request.samples && n_best > request.beam && beam.given())
    fail_usage("--n-best {} needs a --beam at least as wide", n_best);
  if (request.aligns && !json) fail_usage("--align adds to the objects of --json; give that too");
  if ((!given.glossary.empty() || !given.terms.empty()) && (!request.protects || score_pairs))
    fail_usage("--glossary and --terms do not go with {}; leave one out",
               score_pairs ? "--score-pairs" : "--no-protect");
  if (is_standard_input(given.input) && (given.glossary == "-" || given.terms == "-"))
    fail_usage("the text comes from standard input, so the terms cannot; name a file");
  if (!given.memories.empty() && (!request.protects || score_pairs || request.samples))
    fail_usage("--memory does not go with --no-protect, --sample or --score-pairs; leave one out");
  if (is_standard_input(given.input) && std::ranges::count(given.memories, "-") > 0)
    fail_usage("the text comes from standard input, so the memory cannot; name a file");
  given.files.paths.insert(given.files.paths.begin(), model);
  given.lines.form = score_pairs ? Form::scores : json ? Form::json : n_best > 0 ? Form::n_best : Form::text;
  request.n_best = std::max(n_best, 1);
  request.beam = std::max(request.beam, n_best);
  request.gnmt_norm = length_norm == "gnmt";
  if (penalty.given()) request.length_penalty = length_penalty;
  return given;
}

void offer_cures() {
  offer_cure(translate::other_tokenizer, "leave out -m");
  offer_cure(translate::needs_tokenizer, "give -m BPE");
  offer_cure(translate::other_language,
             "give a model for that language, or correct the model with nmt-ckpt tag --langs");
  offer_cure(translate::other_prefix,
             "import this T5 again if an earlier release did, which kept only one prefix; or else give it another "
             "with nmt-ckpt tag --prefix --langs");
  offer_cure(translate::needs_languages, "give --source-language and --language");
  offer_cure(formats::other_target_language, "leave out --language");
  offer_cure(formats::no_target_language, "give --language");
  offer_cure(search::Readback::not_a_number, "try --precision fp32, or an earlier checkpoint");
  offer_cure(device::gpu_memory_full, "or lower --batch-tokens");
}

// A catalogue may be filled in place, but not a template.
void refuse_overwriting_inputs(const Arguments& given, bool is_catalogue) {
  const Destination output{"-o", given.output};
  if (!is_catalogue || !is_replaced(given.output) || text::to_lower(text::repair_utf8(given.output)).ends_with(".pot"))
    refuse_overwriting(output, {given.input});
  std::vector<std::string> others = given.files.paths;
  others.insert(others.end(), {given.files.tokenizer_name, given.glossary, given.terms});
  others.insert(others.end(), given.memories.begin(), given.memories.end());
  for (const std::string& path : others) {
    if (!path.empty()) refuse_overwriting(output, checkpoint::files_behind(path));
  }
}

void print_summary(const std::string& done, const translate::TokenCounts& tokens, double start, const Arguments& given,
                   const translate::Model& model, std::string_view sample) {
  note("{} {} in {} on {}, {}", done, format_count(tokens.output, "token"), format_duration(steady_seconds() - start),
       model.traits().description, name_of(model.precision()));
  if (!given.memories.empty()) note("took {} from the memory", format_count(tokens.remembered, "translation"));
  if (tokens.unknown * 10 > tokens.source) {
    warn("{} of {} were unknown to the model; check the language, and the segmentation", format_count(tokens.unknown),
         format_count(tokens.source, "input token"));
  }
  if (!given.glossary.empty() && tokens.terms == 0 && given.request.glossary->has_target_in(sample))
    warn(
        "the text has translations from {}, but none of its terms; check that its first column is in the source "
        "language",
        given.glossary);
}

void translate_lines(const Arguments& given, text::LineReader& input, translate::Engine& engine, Output& output) {
  const translate::Model& model = engine.model();
  const std::string& language = given.request.language;
  if (!language.empty() && model.directions().targets().empty() && !model.directions().needs_target())
    fail_usage("the model names no target language, and has no tag for {}; leave out --language", language);
  model.directions().choose(given.request.source_language, language);  // refuses before any input is waited for
  const double start = steady_seconds();
  const LineCounts counts = answer_lines(engine, given.request, given.lines, input, output);
  output.commit();
  const char* const form = given.lines.form == Form::scores ? "scored {} with" : "translated {} into";
  print_summary(fmt::format(fmt::runtime(form), format_count(counts.lines, "line")), counts.tokens, start, given, model,
                counts.sample);
  counts.doubts.report(input.name(), given.lines.skips_failed ? "left empty" : "copied");
  if (counts.skipped > 0) warn("{} failed, and --skip-failed left them empty", format_count(counts.skipped, "line"));
}

void translate_document(const Arguments& given, formats::Format format, translate::Engine& engine, Output& output) {
  const double start = steady_seconds();
  const DocumentAnswer answer = answer_document(engine, given.request, given.input, format, given.output, output);
  const size_t count = answer.fillings.size();
  const std::string units = formats::is_catalogue(format) ? entries(count) : format_count(count, "passage");
  // The part that a second run translates proves nothing about the glossary.
  std::string sample;
  for (const formats::Document::Unit& unit : answer.document->units()) {
    if (answer.document->other_units() == 0 && sample.size() < LineCounts::sample_size)
      sample += unit.sources[0].text + '\n';
  }
  print_summary("translated " + units + " into", answer.tokens(), start, given, engine.model(), sample);
  answer.report(given.output);
  if (Output report(""); given.lines.form == Form::json) answer.write_json(report);
}

// Of plain text in a file, if the translation does not go to the terminal; else 0.
uint64_t bytes_for_bar(const Arguments& given) {
  const bool is_packed = lists(" .gz .zst .xz .bz2 .zip ", std::filesystem::path(given.input).extension().string());
  const bool is_shown = is_standard_input(given.output) && isatty(STDOUT_FILENO) != 0;
  return is_regular_file(given.input) && !is_packed && !is_shown ? std::filesystem::file_size(given.input) : 0;
}

int run(CommandLine& command) {
  Arguments given = parse(command);
  offer_cures();
  const formats::Format format = formats::choose_document_format(given.input, given.format, given.output);
  const bool is_document = format != formats::Format::text;
  refuse_overwriting_inputs(given, formats::is_catalogue(format));
  if (is_document &&
      (given.request.n_best > 1 || given.lines.form == Form::n_best || given.lines.form == Form::scores ||
       given.request.aligns || !given.terms.empty() || given.lines.skips_failed))
    fail_usage("the input is {}; leave out --align, --n-best, --score-pairs, --skip-failed and --terms",
               describe(format));
  if (is_document && given.lines.form == Form::json && is_standard_input(given.output))
    fail_usage("--json prints a report on the document; give -o for the document itself");
  given.lines.total_bytes = bytes_for_bar(given);
  std::optional<text::LineReader> input, terms;
  if (!is_document) input.emplace(given.input);
  if (!given.terms.empty()) given.lines.terms = &terms.emplace(given.terms);
  std::optional<memory::Glossary> glossary;
  if (!given.glossary.empty()) given.request.glossary = &glossary.emplace(memory::Glossary::read({given.glossary}));
  Output output(given.output);

  if (!given.files.tokenizer_name.empty()) given.files.tokenizer = corpus::load_tokenizer(given.files.tokenizer_name);
  translate::Engine engine(translate::Model::load(given.files, given.device), given.device.threads);
  if (!engine.model().lexicon().has_tokenizer())
    note_later("this model has no tokenizer, so it translates tokens; give -m BPE for raw text");
  const checkpoint::CheckpointHeader& header = engine.model().header();
  const std::string& language = given.request.language.empty() ? header.target_language : given.request.language;
  const std::string& source =
      given.request.source_language.empty() ? header.source_language : given.request.source_language;
  std::vector<memory::PairFile> files;
  for (const std::string& path : given.memories) files.push_back({path, source, language});
  memory::TranslationMemory memory;
  memory.read(files);
  if (!files.empty()) given.request.memory = &memory;
  is_document ? translate_document(given, format, engine, output) : translate_lines(given, *input, engine, output);
  return 0;
}

}  // namespace
}  // namespace nmt

int main(int argc, char** argv) {
  return nmt::run_tool(
      {"nmt-translate", "Translates raw text line by line, or a document, subtitles, an app's strings or a catalogue.",
       "echo 'A dog runs.' | nmt-translate run"},
      argc, argv, nmt::run);
}
