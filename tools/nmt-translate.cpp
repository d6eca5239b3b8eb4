// nmt-translate: translates lines of raw text or a catalogue, or scores pairs.
#include <algorithm>

#include "base/clock.h"
#include "base/diagnostics.h"
#include "base/output.h"
#include "base/overwrite.h"
#include "checkpoint/run_folder.h"
#include "cli/command_line.h"
#include "corpus/lexicon_source.h"
#include "device/open_device.h"
#include "formats/document/open.h"
#include "text/line_reader.h"
#include "translate/translator.h"

namespace nmt {
namespace {

tokenizer::Lexicon choose_lexicon(const checkpoint::Checkpoint& checkpoint, const std::string& tokenizer_path) {
  tokenizer::Lexicon own = checkpoint.read_lexicon();
  if (tokenizer_path.empty()) {
    if (!own.has_tokenizer())
      note_later("this model has no tokenizer, so it translates tokens; give -m BPE for raw text");
    return own;
  }
  std::string tokenizer = corpus::load_tokenizer(tokenizer_path);
  if (own.has_tokenizer() && tokenizer != own.tokenizer_bytes()) {
    fail("{} is not the tokenizer that {} was trained with; leave out -m", tokenizer_path, checkpoint.path());
  }
  return {own.vocabulary(), std::move(tokenizer), tokenizer_path};
}

void check_ensemble(std::span<const checkpoint::Checkpoint> checkpoints, const tokenizer::Lexicon& lexicon) {
  for (const checkpoint::Checkpoint& other : checkpoints.subspan(1)) {
    const tokenizer::Lexicon theirs = other.read_lexicon();
    const auto has_same_prefix = [&](tokenizer::Side side) {
      return std::ranges::equal(theirs.prefix(side), lexicon.prefix(side));
    };
    if (theirs.vocabulary().hash() == lexicon.vocabulary().hash()) {
      if (has_same_prefix(tokenizer::Side::source) && has_same_prefix(tokenizer::Side::target)) continue;
      fail("{} and {} have different prefixes or languages; give them the same with nmt-ckpt tag",
           checkpoints.front().path(), other.path());
    }
    fail("{} and {} have different vocabularies; an ensemble needs models whose shards had the same --vocab",
         checkpoints.front().path(), other.path());
  }
}

void print_summary(const translate::TranslationCounts& counts, search::Method method, double seconds,
                   const device::DeviceTraits& traits, DType type) {
  note("{} {} {} {} in {} on {}, {}", method == search::Method::score ? "scored" : "translated",
       format_count(counts.lines, "line"), method == search::Method::score ? "with" : "into",
       format_count(counts.output_tokens, "token"), format_duration(seconds), traits.description,
       name_of(precision_of(traits, type)));
  if (counts.unknown_tokens * 10 > counts.source_tokens) {
    warn("{} of {} were unknown to the model; check the language, and the segmentation",
         format_count(counts.unknown_tokens), format_count(counts.source_tokens, "input token"));
  }
  const auto warn_of = [](const translate::LineTally& tally, std::string_view noun, const char* what,
                          const char* cure) {
    if (tally.count == 0) return;
    const std::string lines = format_count(tally.count, noun);
    warn("{}, the first on line {}{}", fmt::format(fmt::runtime(what), lines), tally.first, cure);
  };
  warn_of(counts.invalid, "line", "invalid bytes were replaced in {}", "");
  warn_of(counts.cut, "line", "a sentence too long for the model was split in {}", "");
  warn_of(counts.incomplete, "translation", "characters that the model's vocabulary lacks are missing from {}", "");
  warn_of(counts.looped, "translation", "a loop was stopped in {}", "");
  warn_of(counts.at_limit, "translation", "{} reached the limit of length", "");
  warn_of(counts.mended, "translation", "a placeholder, number or term had to be put in, moved or taken out in {}",
          "; review them");
  warn_of(counts.copied, "line", "{} could not be translated with placeholders and tags intact", "; they are copied");
  warn_of(counts.overlong_pairs, "pair", "{} scored -inf for being too long for the model",
          "; nmt-clean --max-words drops such pairs");
}

int run(CommandLine& command) {
  std::string model, input_path, output_path, tokenizer, glossary_path, terms_path, language, length_norm = "power";
  std::vector<std::string> models;
  device::DeviceRequest request{.precision = std::nullopt, .prefers_int8 = true};
  search::SearchOptions options;
  translate::AnswerOptions answers;
  bool sample = false, score_pairs = false, no_protect = false, no_split = false;
  command.text("CKPT", "CKPT", model, "A checkpoint, or a run folder").required();
  command.text("FILE", "FILE", input_path,
               "A sentence or paragraph on each line, or a PO or XLIFF file; standard input by default");
  command.text("-o,--output", "FILE", output_path, "Write here, whole or not at all, in place of standard output");
  command.text("-m,--model", "BPE", tokenizer, "The tokenizer, for a checkpoint that has none");
  command.texts("--ensemble", "CKPT", models, "A further model with the same vocabulary; may be repeated");
  command.text("--glossary", "FILE", glossary_path,
               "Terms and their required translations, in any format of nmt-clean");
  command.text("--terms", "FILE", terms_path, "Line N has the terms of input line N: source, tab, target, repeated");
  command.text("--language", "CODE", language, "The target language of a PO or XLIFF file that names none, such as de");
  command.flag("--no-split", no_split, "Do not split lines into sentences");
  command.flag("--no-protect", no_protect,
               "The bare model: no splitting, and no care for placeholders, tags, numbers or capitals");
  command.flag("--replace-invalid", answers.replace_invalid, "Warn of bytes that are not UTF-8, and go on");
  const Option beam = command.number("--beam", options.beam, 1, 256, "Hypotheses to follow; 1 is greedy");
  command.choice("--length-norm", length_norm, {"power", "gnmt"},
                 "Divide a score by length^X, or by ((5 + length) / 6)^X");
  const Option penalty = command.number("--length-penalty", options.length_penalty, 0, checkpoint::most_length_penalty,
                                        "That X; higher favours longer output. A model may store its own default");
  command.number("--n-best", answers.n_best, 1, 256,
                 "Print this many of `line number<TAB>score<TAB>text` for each line");
  command.flag("--sample", sample, "Draw each token at random, in place of beam search");
  const Option top_k = command.number("--top-k", options.top_k, 0, model::most_vocabulary,
                                      "Sample among this many of the likeliest tokens; 0 is all");
  const Option temperature =
      command.number("--temperature", options.temperature, 0.01, 100, "Sample from probabilities to the power 1 / X");
  command.number("--seed", answers.seed, 0, 9e18, "Of the samples");
  command.flag("--score-pairs", score_pairs, "Read source<TAB>target, and print the score of each target");
  command.number("--batch-tokens", options.batch_tokens, 1, 1 << 20,
                 "Source tokens a batch; by default what suits the device");
  command.choice("--device", request.kind, "Auto takes a GPU if there is one");
  command.choice("--precision", request.precision,
                 "Of weights and activations; int16 and int8 keep fp32, and multiply as integers");
  command.threads(request.threads);
  command.parse();
  const bool has_beam = beam.given() && options.beam > 1;
  if (score_pairs && (sample || has_beam || answers.n_best > 0))
    fail_usage("--score-pairs does not search; leave out --sample, --beam and --n-best");
  if (sample && has_beam)
    fail_usage("--sample follows one hypothesis; leave out --beam, and use --n-best for more samples");
  if (!sample && (top_k.given() || temperature.given())) fail_usage("--top-k and --temperature need --sample");
  if (!sample && answers.n_best > options.beam && beam.given())
    fail_usage("--n-best {} needs a --beam at least as wide", answers.n_best);
  const bool has_terms = !glossary_path.empty() || !terms_path.empty();
  if (has_terms && (no_protect || score_pairs))
    fail_usage("--glossary and --terms do not go with {}; leave one out",
               no_protect ? "--no-protect" : "--score-pairs");
  if ((input_path.empty() || input_path == "-") && (glossary_path == "-" || terms_path == "-"))
    fail_usage("the text comes from standard input, so the terms cannot; name a file");
  options.method = answers.method = score_pairs ? search::Method::score
                                    : sample    ? search::Method::sample
                                                : search::Method::beam;
  options.beam = std::max(options.beam, answers.n_best);
  options.gnmt_norm = length_norm == "gnmt";

  refuse_overwriting({"-o", output_path}, {input_path});
  for (const std::string& path : {glossary_path, terms_path}) {
    if (!path.empty()) refuse_overwriting({"-o", output_path}, {path});
  }
  models.insert(models.begin(), model);
  for (const std::string& path : models) refuse_overwriting({"-o", output_path}, checkpoint::files_behind(path));
  if (!tokenizer.empty()) refuse_overwriting({"-o", output_path}, checkpoint::files_behind(tokenizer));
  const std::unique_ptr<formats::Catalogue> catalogue = formats::open_if_catalogue(input_path, language, output_path);
  if (catalogue && (score_pairs || answers.n_best > 0 || !terms_path.empty()))
    fail_usage("{} is a catalogue; leave out --n-best, --score-pairs and --terms", input_path);
  std::optional<text::LineReader> input, terms;
  if (!catalogue) input.emplace(input_path);
  if (!terms_path.empty()) terms.emplace(terms_path);
  const memory::Glossary glossary = glossary_path.empty() ? memory::Glossary() : memory::Glossary::read(glossary_path);
  Output output(output_path);
  std::vector<checkpoint::Checkpoint> checkpoints;
  checkpoints.reserve(models.size());
  for (const std::string& path : models) checkpoints.push_back(checkpoint::open_checkpoint(path));
  const tokenizer::Lexicon lexicon = choose_lexicon(checkpoints.front(), tokenizer);
  check_ensemble(checkpoints, lexicon);
  // The stored one was chosen for this search and formula. Scores of pairs and samples stay comparable between models.
  if (!penalty.given() && !options.gnmt_norm && options.method == search::Method::beam)
    options.length_penalty = checkpoints.front().header().length_penalty.value_or(options.length_penalty);
  if (has_terms && !lexicon.has_tokenizer()) fail("{} has no tokenizer, which terms need; give -m BPE", model);
  options.stop_loops = answers.protect = !no_protect && lexicon.has_tokenizer();
  answers.split = !no_split;
  answers.glossary = &glossary;
  const std::unique_ptr<device::Device> device = device::open_device(request);
  const DType type = stored_type(device->traits(), request.precision);
  // The floating-point types keep the plain search, whose translations are those of other toolkits.
  const device::Precision precision = precision_of(device->traits(), type);
  options.prunes =
      answers.n_best <= 1 && (precision == device::Precision::int8 || precision == device::Precision::int16);
  search::SearchTeam team(*device, request.threads, checkpoints, lexicon, type, options);
  const double start = steady_seconds();
  translate::Translator translator(team, lexicon, answers);
  formats::FillReport report;
  if (catalogue) {
    report =
        formats::fill_catalogue(*catalogue, [&](auto texts, auto lines) { return translator.translate(texts, lines); });
    output.write(catalogue->finish());
  } else {
    translator.translate(*input, output, terms ? &*terms : nullptr);
  }
  output.commit();
  print_summary(translator.counts(), options.method, steady_seconds() - start, device->traits(), type);
  if (catalogue) formats::print_report(report);
  return 0;
}

}  // namespace
}  // namespace nmt

int main(int argc, char** argv) {
  return nmt::run_tool({"nmt-translate", "Translates raw text line by line, or a PO or XLIFF file.",
                        "echo 'A dog runs.' | nmt-translate run"},
                       argc, argv, nmt::run);
}
