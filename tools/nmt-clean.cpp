// nmt-clean: turns parallel text, as people have it, into a clean pair stream.
#include <optional>

#include "base/diagnostics.h"
#include "base/error.h"
#include "base/overwrite.h"
#include "cli/command_line.h"
#include "prepare/clean.h"
#include "text/charset.h"

namespace nmt {
namespace {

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
    check_choice(text, {"strip", "keep"});
    input.keep_tags = text == "keep";
  };
  command.heading("Input");
  command.flag("--mono", input.mono, "One language: a sentence a line, in and out");
  command.choice("--format", input.format,
                 "Of a single file; text takes the lines of two files, or of --mono, as they are");
  command.option("--encoding", "NAME", "Of the input, as iconv names it; by default UTF-8", set_encoding);
  command.option("--columns", "A,B", "A table's source and target, by number or by name", two_of(input.columns));
  command.option("--langs", "SRC,TGT", "The languages to take from XML, a table's header or a zip",
                 two_of(input.languages));
  command.choice("--header", input.header, {"auto", "yes", "no"}, "Whether a table's first row names its columns");
  command.choice("--quotes", input.quotes, {"auto", "yes", "no"}, "Whether a table's cells may be in quotes");
  command.option("--delimiter", "CHAR", "Between a table's cells; by default a tab, |||, comma or semicolon",
                 set_delimiter);
  command.text("--sheet", "NAME", input.sheet, "Of a workbook, by name or by number");
  command.option("--tags", "strip|keep", "The tags and placeholders inside TMX and XLIFF text", set_tags)
      .shows_default("strip");
}

void declare_rules(Command& command, prepare::CleanOptions& options) {
  command.heading("Rules");
  command.number("--min-words", options.min_words, 0, 1e9, "Drop a pair with a shorter side");
  command.number("--max-words", options.max_words, 1, 1e9, "Drop a pair with a longer side");
  command.number("--max-ratio", options.max_ratio, 1, 1e9, "Drop a pair whose sides differ more in length");
  command.number("--max-word-chars", options.max_word_characters, 1, 1e9, "Drop a pair with a longer word");
  command.flag("--unescape", options.unescape, "Turn &apos;, &#91; and the like into their characters");
  command.flag("--drop-damaged", options.drop_damaged, "Drop a pair that is garbled, a spreadsheet's error, or a copy");
  command.flag("--dedup", options.dedup, "Drop the repeats of a pair");
  command.texts("--exclude", "FILE", options.exclude, "Drop a pair if either side is in this text, or these pairs");
}

void report(const prepare::CleanSummary& summary, const prepare::CleanOptions& options,
            const formats::RecordReader& reader) {
  for (const std::string& assumption : reader.assumptions()) note("{}", assumption);
  if (summary.count(formats::Drop::encoding) > 0) {
    warn("{} line {} is the first that is not valid {}; to keep such lines, {}", summary.invalid_file,
         summary.first_line(formats::Drop::encoding), options.encoding, text::iconv_advice());
  }
  if (summary.count(formats::Drop::columns) > 0) {
    warn("{} line {} is the first with a stray or missing delimiter; --dropped FILE lists them all", reader.name(0),
         summary.first_line(formats::Drop::columns));
  }
  for (const std::string& line : prepare::describe_damage(summary, options)) note("{}", line);
  const std::string drops = prepare::describe_drops(summary, options);
  note("kept {} of {}{}{}", format_count(summary.count(formats::Drop::none)),
       format_count(summary.total(), options.mono ? "line" : "pair"), drops.empty() ? "" : "; dropped ", drops);
}

int run(CommandLine& command) {
  std::vector<std::string> paths;
  std::string output_path, dropped_path;
  formats::RecordOptions input;
  prepare::CleanOptions options;
  command.texts(
      "FILE", "FILE", paths,
      "A source and a target file, or one table, JSON Lines, .xlsx, TMX, XLIFF or PO file; by default standard input");
  command.text("-o,--output", "FILE", output_path, "Write here, whole or not at all, in place of standard output");
  command.text("--dropped", "FILE", dropped_path, "List each dropped pair here, with its reason and line");
  command.threads(options.threads);
  declare_rules(command, options);
  declare_input(command, input);
  command.parse();
  if (options.min_words > options.max_words) fail_usage("--min-words is over --max-words; lower it");
  options.mono = input.mono;
  options.keep_tags = input.keep_tags;
  if (!input.encoding.empty()) options.encoding = input.encoding;

  if (paths.empty()) paths = {"-"};
  const Destination kept_to{"-o", output_path}, dropped_to{"--dropped", dropped_path};
  refuse_overwriting(kept_to, options.exclude);
  if (paths.size() > 1 || !is_replaced(output_path)) refuse_overwriting(kept_to, paths);
  if (!dropped_path.empty()) {
    refuse_overwriting(dropped_to, paths);
    refuse_overwriting(dropped_to, options.exclude);
    refuse_same_file(kept_to, dropped_to);
  }

  const std::unique_ptr<formats::RecordReader> reader = formats::open_records(paths, input);
  const auto without_reader = dropped_path.empty() ? Output::WithoutReader::exit : Output::WithoutReader::discard;
  Output output(output_path, without_reader);
  std::optional<Output> dropped;
  if (!dropped_path.empty()) dropped.emplace(dropped_path, without_reader);
  const prepare::CleanSummary summary = prepare::clean(*reader, options, output, dropped ? &*dropped : nullptr);
  if (summary.total() == 0) fail("{} has no text; check the step that made it", reader->name(0));
  const bool is_in_zip = reader->name(0).starts_with(paths[0] + ":");
  if (!reader->is_plain() || is_in_zip) refuse_overwriting(kept_to, paths);
  if (dropped) dropped->commit();  // It is most wanted when nothing is kept.
  if (summary.count(formats::Drop::none) == 0) {
    fail("nothing of {} was kept: {}; check the input, or relax the rule", reader->name(0),
         prepare::describe_drops(summary, options));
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
