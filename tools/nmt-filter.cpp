// nmt-filter: drops the pairs that are not translations.
#include <algorithm>
#include <numeric>
#include <optional>

#include "base/diagnostics.h"
#include "base/error.h"
#include "base/fields.h"
#include "base/overwrite.h"
#include "base/scratch_file.h"
#include "checkpoint/run_folder.h"
#include "cli/command_line.h"
#include "prepare/filter/alignment.h"
#include "prepare/filter/filter.h"
#include "prepare/filter/identifier.h"
#include "text/language.h"
#include "text/scan.h"

namespace nmt {
namespace {

namespace filter = prepare::filter;
using filter::Reason;

std::array<std::string, 2> parse_languages(std::string_view text) {
  const std::string source(text::take_until(text, ',')), target(text);
  if (!text::is_language_code(source) || !text::is_language_code(target))
    fail_usage("give the codes of the source's and the target's language, such as en,de");
  return {source, target};
}

void skip_checks(std::string_view names, filter::Checks& checks) {
  const std::vector<std::string> choices = all_names<Reason>();
  const std::vector<std::string> optional(choices.begin() + static_cast<int>(Reason::garbled),
                                          choices.begin() + static_cast<int>(Reason::rank));
  do {
    const std::string name(text::take_until(names, ','));
    check_choice(name, optional);
    checks.skip(static_cast<Reason>(std::ranges::find(choices, name) - choices.begin()));
  } while (!names.empty());
}

double parse_share(const std::string& text) {
  const double share = text.ends_with('%') ? parse_number(text.substr(0, text.size() - 1)) / 100 : parse_number(text);
  if (share <= 0 || share > 1) fail_usage("give a share above 0 and at most 1, such as 0.8 or 80%");
  return share;
}

// "3 untranslated, 1 misaligned"
std::string describe_drops(const filter::ReasonCounts& counts) {
  constexpr std::array<std::string_view, filter::reason_count> summaries{"",
                                                                         "with an empty side",
                                                                         "garbled",
                                                                         "untranslated",
                                                                         "in the wrong script",
                                                                         "in the wrong language",
                                                                         "with mismatched numbers",
                                                                         "with mismatched placeholders",
                                                                         "misaligned",
                                                                         "more to meet --keep"};
  std::vector<std::string> parts;
  for (size_t reason = 1; reason < counts.size(); ++reason) {
    if (counts[reason] > 0) parts.push_back(fmt::format("{} {}", format_count(counts[reason]), summaries[reason]));
  }
  return join_list(parts, ", ");
}

std::string listed(const std::set<std::string>& languages) {
  return languages.empty() ? "unknown or mixed" : join_list({languages.begin(), languages.end()}, " or ");
}

// Empty if the text is in the languages that it was expected in.
std::string other_languages(const filter::FilterNotes& notes) {
  for (const int side : {0, 1}) {
    if (!notes.expected[side].empty() && !std::ranges::includes(notes.expected[side], notes.commonest[side]))
      return fmt::format("most {}s seem to be in {}, not {}; check --langs and the order of the columns",
                         side == 0 ? "source" : "target", listed(notes.commonest[side]), listed(notes.expected[side]));
  }
  return "";
}

void print_notes(const filter::FilterNotes& notes, const filter::FilterOptions& options, bool has_model) {
  if (options.checks.has(Reason::language) && !filter::has_identifier()) {
    warn("this build has no language identifier, so only stray scripts were looked for; build with libcld2 for more");
  } else if (options.checks.has(Reason::language)) {
    if (options.languages[0].empty())
      note("took the source's language to be {}, and the target's {}", listed(notes.expected[0]),
           listed(notes.expected[1]));
    for (const int side : {0, 1}) {
      if (!options.languages[side].empty() && notes.expected[side].empty())
        note("the language identifier does not know {}, so that side was only checked for stray scripts",
             options.languages[side]);
    }
    if (const std::string advice = other_languages(notes); !advice.empty()) warn("{}", advice);
  }
  if (notes.cut_trusted) note("only the start of {} was used, as that is enough to learn from", options.trusted_path);
  if (notes.had_too_few && !has_model)
    note("misaligned pairs cannot be found among fewer than {}; give --trusted pairs or a model",
         filter::least_teaching_pairs);
  if (notes.seemed_unrelated)
    warn("most targets fit their sources no better than random ones do; check that the lines are aligned");
  if (notes.too_long_for_model > 0)
    warn("{} too long for the model, and judged without it", format_count(notes.too_long_for_model, "pair"));
}

int run(CommandLine& command) {
  std::string input_path, output_path, dropped_path, model_path;
  bool wants_placeholders = false;
  filter::FilterOptions options;
  filter::SelectionOptions choice{.temp_folder = usual_temp_folder()};
  device::DeviceRequest request{.precision = std::nullopt, .prefers_int8 = true};
  command.text("FILE", "FILE", input_path, "Pairs, as nmt-clean writes them; standard input by default");
  command.text("-o,--output", "FILE", output_path, "Write here, whole or not at all, in place of standard output");
  command.option("--langs", "SRC,TGT", "The languages; by default those that most pairs are in",
                 [&](const std::string& text) { options.languages = parse_languages(text); });
  command.text("--trusted", "FILE", options.trusted_path, "Good pairs to learn word translations from as well");
  command.text("-m,--model", "CKPT", model_path, "Also ask this translation model, a checkpoint or a run folder");
  command.option("--keep", "SHARE", "Keep this share of the pairs, the best, such as 0.8",
                 [&](const std::string& text) { choice.share = parse_share(text); });
  command.flag("--scores", choice.prints_scores, "Drop nothing, and print a score for each line; below 0 is bad");
  command.text("--dropped", "FILE", dropped_path, "List each dropped pair here, with its reason and line");
  command.flag("--placeholders", wants_placeholders, "Also drop a pair whose placeholders or tags differ");
  command
      .option("--skip", "REASON,...", "Do not test for: garbled, copy, script, language, numbers, misaligned",
              [&](const std::string& text) { skip_checks(text, options.checks); })
      .repeatable();
  command.text("--temp-dir", "DIR", choice.temp_folder, "Where the pairs wait for --keep");
  command.choice("--device", request.kind, "For the model; auto takes a GPU if there is one");
  command.threads(options.threads);
  offer_cure(bad_temp_folder, "choose another --temp-dir");
  command.parse();
  request.threads = options.threads;
  if (wants_placeholders) options.checks.ask_for_placeholders();
  if (choice.prints_scores && choice.share) fail_usage("--scores drops nothing; leave out --keep");
  if (!model_path.empty() && !options.checks.has(Reason::misaligned))
    fail_usage("the model only finds misaligned pairs; leave out -m or --skip misaligned");
  if (is_standard_input(input_path) && options.trusted_path == "-")
    fail_usage("the pairs come from standard input, so the trusted ones cannot; name a file");

  std::vector<std::string> others =
      model_path.empty() ? std::vector<std::string>() : checkpoint::files_behind(model_path);
  if (!options.trusted_path.empty()) others.push_back(options.trusted_path);
  const Destination kept_to{"-o", output_path}, dropped_to{"--dropped", dropped_path};
  refuse_overwriting(kept_to, others);
  refuse_overwriting(kept_to, {input_path});
  if (!dropped_path.empty()) {
    refuse_overwriting(dropped_to, others);
    refuse_overwriting(dropped_to, {input_path});
    refuse_same_file(kept_to, dropped_to);
  }

  text::BlockReader input(input_path, {.lines = 4096});
  input.show_progress();
  const auto without_reader = dropped_path.empty() ? Output::WithoutReader::exit : Output::WithoutReader::discard;
  Output output(output_path, without_reader);
  std::optional<Output> dropped;
  if (!dropped_path.empty()) dropped.emplace(dropped_path, without_reader);
  filter::Selection selection(choice, output, dropped ? &*dropped : nullptr);
  std::optional<filter::ModelEvidence> model;
  if (!model_path.empty()) model.emplace(model_path, request);
  const filter::FilterNotes notes = filter::filter_pairs(input, options, model ? &*model : nullptr, selection);
  const filter::ReasonCounts counts = selection.finish();

  const uint64_t kept = counts[0], total = std::accumulate(counts.begin(), counts.end(), uint64_t{0});
  const std::string drops = describe_drops(counts);
  if (total == 0) fail("{} is empty; check the step that made it", input.name());
  if (dropped) dropped->commit();  // It is most wanted when nothing is kept.
  if (kept == 0 && !choice.prints_scores) {
    const std::string advice = other_languages(notes);
    fail("nothing of {} was kept: {}; {}", input.name(), drops,
         advice.empty() ? "check the input, or --skip a test" : advice);
  }
  output.commit();
  print_notes(notes, options, model.has_value());
  note("{} {} of {}{}{}", choice.prints_scores ? "would keep" : "kept", format_count(kept), format_count(total, "pair"),
       drops.empty()          ? ""
       : choice.prints_scores ? "; would drop "
                              : "; dropped ",
       drops);
  return 0;
}

}  // namespace
}  // namespace nmt

int main(int argc, char** argv) {
  return nmt::run_tool({"nmt-filter", "Drops copies, wrong languages, garbled text and misaligned pairs.",
                        "nmt-clean crawl.en crawl.de | nmt-filter --langs en,de --dropped dropped.tsv >train.tsv"},
                       argc, argv, nmt::run);
}
