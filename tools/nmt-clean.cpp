// nmt-clean: turns parallel text, as people have it, into a clean pair stream.
#include <algorithm>
#include <optional>

#include "base/diagnostics.h"
#include "base/error.h"
#include "base/fields.h"
#include "base/overwrite.h"
#include "cli/command_line.h"
#include "prepare/clean.h"
#include "text/charset.h"
#include "text/language.h"

namespace nmt {
namespace {

using formats::Drop;
using formats::Format;

Command::Setter two_of(std::vector<std::string>& values) {
  return [&values](const std::string& text) {
    const size_t comma = text.find(',');
    if (comma == std::string::npos || comma == 0 || comma + 1 == text.size() || comma != text.rfind(',')) {
      fail_usage("give the source and the target with a comma between them, not '{}'", text);
    }
    values = {text.substr(0, comma), text.substr(comma + 1)};
    if (values[0] == values[1] || values[0] == "0" || values[1] == "0")
      fail_usage("give two different ones; columns count from 1");
  };
}

void declare_input(Command& command, formats::RecordOptions& input) {
  const auto set_delimiter = [&input](const std::string& text) {
    if (text != "tab" && text != "|||" && (text.size() != 1 || text == "\"" || text == "\n" || (text[0] & 0x80) != 0)) {
      fail_usage("give one ASCII character, tab, or '|||'");
    }
    input.delimiter = text == "tab" ? "\t" : text;
  };
  const auto set_encoding = [&input](const std::string& name) {
    if (!text::Charset::is_known(name)) fail_usage("iconv does not know '{}'; iconv -l lists the names", name);
    input.encoding = name == "utf-8" || name == "utf8" ? "UTF-8" : name;
  };
  const auto set_tags = [&input](const std::string& text) {
    check_choice(text, {"mask", "strip", "keep"});
    input.tags = text == "mask" ? formats::Tags::mask : text == "strip" ? formats::Tags::strip : formats::Tags::keep;
  };
  std::vector<std::string> format_names{"auto"};
  for (int format = 0; format <= static_cast<int>(Format::text); ++format)
    format_names.emplace_back(formats::format_name(static_cast<Format>(format)));
  const auto set_format = [&input, format_names](const std::string& name) {
    const auto index = std::ranges::find(format_names, name) - format_names.begin();
    input.format = index == 0 ? std::nullopt : std::optional(static_cast<Format>(index - 1));
  };
  command.heading("Input");
  command.flag("--mono", input.mono, "One language: a sentence a line, in and out");
  command
      .choice("--format", format_names,
              "Of a single file; text takes the lines of two files, or of --mono, as they are", set_format)
      .shows_default("auto");
  command.option("--encoding", "NAME", "Of the input, as iconv names it; by default UTF-8", set_encoding);
  command.option("--columns", "A,B", "A table's source and target, by number or by name", two_of(input.columns));
  command.option("--langs", "SRC,TGT", "The languages to take from XML, a table's header or a zip",
                 two_of(input.languages));
  command.choice("--header", input.header, {"auto", "yes", "no"}, "Whether a table's first row names its columns");
  command.choice("--quotes", input.quotes, {"auto", "yes", "no"}, "Whether a table's cells may be in quotes");
  command.option("--delimiter", "CHAR", "Between a table's cells; by default a tab, |||, comma or semicolon",
                 set_delimiter);
  command.text("--sheet", "NAME", input.sheet, "Of a workbook, by name or by number");
  command.option("--tags", "mask|strip|keep", "The tags and placeholders inside TMX and XLIFF text", set_tags)
      .shows_default("mask");
}

void declare_rules(Command& command, prepare::CleanOptions& options, std::vector<std::string>& excluded_paths) {
  command.heading("Rules");
  command.number("--min-words", options.min_words, 0, 1e9, "Drop a pair with a shorter side");
  command.number("--max-words", options.max_words, 1, 1e9, "Drop a pair with a longer side");
  command.number("--max-ratio", options.max_ratio, 1, 1e9, "Drop a pair whose sides differ more in length");
  command.number("--max-word-chars", options.max_word_characters, 1, 1e9, "Drop a pair with a longer word");
  command.flag("--unescape", options.unescape, "Turn &apos;, &#91; and the like into their characters");
  command.flag("--drop-damaged", options.drop_damaged, "Drop a pair that is garbled, a spreadsheet's error, or a copy");
  command.flag("--dedup", options.dedup, "Drop the repeats of a pair");
  command.texts("--exclude", "FILE", excluded_paths, "Drop a pair if either side is in this text, or these pairs");
}

int print_languages(formats::RecordReader& reader) {
  const auto is_pair = [](const formats::RecordBlock::Record& record) { return record.drop == Drop::none; };
  for (formats::RecordBlock block; reader.read(block) && std::ranges::none_of(block.records, is_pair);) block.clear();
  const auto [source, target] = reader.languages();
  if (text::is_language_code(source) && text::is_language_code(target))
    print_result(fmt::format("{},{}\n", source, target));
  return 0;
}

void offer_cures() {
  offer_cure(text::wrong_encoding, "name its encoding with --encoding NAME, or convert it with iconv -f NAME -t UTF-8");
  offer_cure(text::unmarked_utf16, "give --encoding UTF-16LE, or UTF-16BE");
  offer_cure(formats::two_languages, "name it alone and without --mono, or say --format text to take its lines");
  offer_cure(formats::one_language, "name two files, or say --mono");
  offer_cure(formats::wrong_format, "check --format, or convert the file");
  offer_cure(formats::one_column, "name two files, or say --mono or --delimiter");
  offer_cure(formats::ambiguous_delimiter, "say which with --delimiter");
  offer_cure(formats::bad_quotes, "if quotes are only text, say --quotes no");
  offer_cure(formats::ambiguous_columns, "choose two with --columns");
  offer_cure(formats::ambiguous_sheet, "choose one with --sheet");
  offer_cure(formats::ambiguous_languages, "choose two with --langs");
  offer_cure(formats::mixed_varieties,
             "name one with --langs, or mix them by leaving the region out, as in --langs en,pt");
  offer_cure(formats::several_members, "unpack it, or give --langs the endings of two aligned files");
  offer_cure(formats::needless_columns, "leave out --columns");
  offer_cure(formats::needless_languages, "leave out --langs");
  offer_cure(formats::needless_sheet, "leave out --sheet");
  offer_cure(formats::assumed_quotes, "see --quotes");
  offer_cure(formats::assumed_header, "see --header and --columns");
  offer_cure(formats::assumed_no_header, "see --header");
  offer_cure(formats::assumed_keys, "see --langs and --columns");
  offer_cure(formats::assumed_columns, "--columns chooses others");
  offer_cure(formats::assumed_languages, "see --langs");
  offer_cure(formats::removed_codes, "see --tags");
}

void check_input(const std::vector<std::string>& paths, const formats::RecordOptions& input) {
  if (paths.size() > (input.mono ? 1 : 2)) fail_usage("give one file, or without --mono a source and a target file");
  if (paths.size() == 1 && !input.mono) {
    if (input.format == Format::text) fail_usage("--format text applies to two files, or to --mono; leave it out");
    return;
  }
  if (!input.columns.empty() || !input.sheet.empty() || input.format.value_or(Format::text) != Format::text)
    fail_usage("--columns, --sheet and --format apply to one file of pairs; leave them out");
  if (input.header == "yes") fail_usage("--header applies to one file of pairs; drop a first line with tail -n +2");
}

std::string describe(Drop drop, const prepare::CleanOptions& options) {
  switch (drop) {
    case Drop::columns: return "with too many or too few columns";
    case Drop::language: return "without both languages";
    case Drop::fuzzy: return "marked fuzzy or for review";
    case Drop::locked: return "marked not to be translated";
    case Drop::plural: return "with plural forms but no formula";
    case Drop::invisible: return options.mono ? "invisible" : "with a side of invisible characters";
    case Drop::damaged: return "damaged";
    case Drop::encoding: return "with invalid " + options.encoding;
    case Drop::empty: return options.mono ? "empty" : "with an empty side";
    case Drop::too_short: return fmt::format("under --min-words {}", options.min_words);
    case Drop::too_long: return fmt::format("over --max-words {}", options.max_words);
    case Drop::long_word: return fmt::format("over --max-word-chars {}", options.max_word_characters);
    case Drop::ratio: return fmt::format("over --max-ratio {:g}", options.max_ratio);
    case Drop::excluded: return "found by --exclude";
    default: return "duplicate";
  }
}

// "3 over --max-words 80, 1 duplicate"
std::string describe_drops(const prepare::CleanSummary& summary, const prepare::CleanOptions& options) {
  std::vector<std::string> parts;
  for (auto drop = static_cast<size_t>(Drop::columns); drop < formats::drop_count; ++drop) {
    if (summary.counts[drop] > 0)
      parts.push_back(format_count(summary.counts[drop]) + " " + describe(static_cast<Drop>(drop), options));
  }
  return join_list(parts, ", ");
}

void report_damage(const prepare::CleanSummary& summary, const prepare::CleanOptions& options) {
  constexpr std::array<std::string_view, text::damage_count> kinds{"",
                                                                   "with garbled characters, as in GrÃ¼n",
                                                                   "with characters lost to ? or U+FFFD",
                                                                   "with a spreadsheet's error, such as #N/A",
                                                                   "with escapes such as &apos;",
                                                                   "whose target is a copy of the source"};
  for (size_t kind = 1; kind < text::damage_count; ++kind) {
    const auto& [count, first_line] = summary.damage[kind];
    if (count == 0) continue;
    const std::string found = fmt::format("{} {}, first on line {}",
                                          format_count(count, options.mono ? "line" : "pair"), kinds[kind], first_line);
    if (static_cast<text::Damage>(kind) == text::Damage::escaped) {
      warn("kept {}; {}", found, options.unescape ? "they were escaped twice" : "--unescape resolves them");
    } else if (options.drop_damaged) {
      note("dropped {}", found);
    } else {
      warn("kept {}; --drop-damaged drops them", found);
    }
  }
}

void report(const prepare::CleanSummary& summary, const prepare::CleanOptions& options,
            const formats::RecordReader& reader) {
  for (const Diagnostic& assumption : reader.assumptions()) report_diagnostic(assumption);
  if (summary.count(Drop::encoding) > 0) {
    warn(text::wrong_encoding, "{} line {} is the first that is not valid {}, and such lines are dropped",
         summary.invalid_file, summary.first_line(Drop::encoding), options.encoding);
  }
  if (summary.count(Drop::columns) > 0) {
    warn("{} line {} is the first with a stray or missing delimiter; --dropped FILE lists them all", reader.name(0),
         summary.first_line(Drop::columns));
  }
  report_damage(summary, options);
  const std::string drops = describe_drops(summary, options);
  note("kept {} of {}{}{}", format_count(summary.count(Drop::none)),
       format_count(summary.total(), options.mono ? "line" : "pair"), drops.empty() ? "" : "; dropped ", drops);
}

int run(CommandLine& command) {
  std::vector<std::string> paths, excluded_paths;
  std::string output_path, dropped_path;
  formats::RecordOptions input;
  prepare::CleanOptions options;
  command.texts("FILE", "FILE", paths,
                "A source and a target file, or one table, JSON Lines, .xlsx, TMX, XLIFF, TBX or PO file; by default "
                "standard input");
  command.text("-o,--output", "FILE", output_path, "Write here, whole or not at all, in place of standard output");
  command.text("--dropped", "FILE", dropped_path, "List each dropped pair here, with its reason and line");
  bool prints_languages = false;
  command.flag("--print-langs", prints_languages,
               "Only print the languages that the file names, as SRC,TGT, if it does");
  command.threads(options.threads);
  declare_rules(command, options, excluded_paths);
  declare_input(command, input);
  command.parse();
  if (options.min_words > options.max_words) fail_usage("--min-words is over --max-words; lower it");
  options.mono = input.mono;
  if (!input.encoding.empty()) options.encoding = input.encoding;

  if (paths.empty()) paths = {"-"};
  check_input(paths, input);
  const Destination kept_to{"-o", output_path}, dropped_to{"--dropped", dropped_path};
  refuse_overwriting(kept_to, excluded_paths);
  if (paths.size() > 1 || !is_replaced(output_path)) refuse_overwriting(kept_to, paths);
  if (!dropped_path.empty()) {
    refuse_overwriting(dropped_to, paths);
    refuse_overwriting(dropped_to, excluded_paths);
    refuse_same_file(kept_to, dropped_to);
  }

  // The flags of the input do not reach these files, so their cures are offered only afterwards.
  prepare::Exclusions excluded(options.unescape, input.tags);
  for (const std::string& path : excluded_paths) excluded.add_file(path);
  if (!excluded_paths.empty()) options.excluded = &excluded;
  offer_cures();

  const std::unique_ptr<formats::RecordReader> reader = formats::open_records(paths, input);
  if (prints_languages) return print_languages(*reader);
  const auto without_reader = dropped_path.empty() ? Output::WithoutReader::exit : Output::WithoutReader::discard;
  Output output(output_path, without_reader);
  std::optional<Output> dropped;
  if (!dropped_path.empty()) dropped.emplace(dropped_path, without_reader);
  const prepare::CleanSummary summary = prepare::clean(*reader, options, output, dropped ? &*dropped : nullptr);
  if (summary.total() == 0) fail("{} has no text; check the step that made it", reader->name(0));
  const bool is_in_zip = reader->name(0).starts_with(paths[0] + ":");
  if (!reader->is_plain() || is_in_zip) refuse_overwriting(kept_to, paths);
  if (dropped) dropped->commit();  // It is most wanted when nothing is kept.
  if (summary.count(Drop::none) == 0) {
    fail("nothing of {} was kept: {}; check the input, or relax the rule", reader->name(0),
         describe_drops(summary, options));
  }
  output.commit();
  report(summary, options, *reader);
  return 0;
}

}  // namespace
}  // namespace nmt

int main(int argc, char** argv) {
  return nmt::run_tool({"nmt-clean", "Turns parallel text into clean pairs: source, tab, target.",
                        "nmt-clean train.en train.de --dedup --exclude test.en >train.tsv"},
                       argc, argv, nmt::run);
}
