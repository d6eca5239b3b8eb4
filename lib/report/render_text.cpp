#include <fmt/format.h>

#include <algorithm>

#include "report/comparison.h"
#include "report/render.h"

namespace nmt::report {
namespace {

constexpr size_t text_columns = 100;
constexpr int report_format_version = 1;

size_t columns_of(std::string_view text) {
  return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; });
}

// `lead` starts the first line, and the others are indented as far.
std::string wrapped(const std::string& lead, std::string_view raw) {
  const std::string text = printable(raw);
  std::string lines = lead;
  size_t column = lead.size();
  for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find(' ', start), text.size());
    const std::string_view word = std::string_view(text).substr(start, end - start);
    if (start > 0) {
      const bool fits = column + 1 + columns_of(word) <= text_columns;
      lines += fits ? " " : "\n" + std::string(lead.size(), ' ');
      column = fits ? column + 1 : lead.size();
    }
    lines += word;
    column += columns_of(word);
  }
  return lines + "\n";
}

std::string table_text(const Table& table, const std::string& indent) {
  std::vector<size_t> widths(table.rows.front().size());
  for (const auto& row : table.rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], columns_of(printable(row[i])));
  }
  std::string text = table.title.empty() ? "" : indent + table.title + ":\n";
  for (const auto& row : table.rows) {
    std::string line = indent;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]), padding(widths[i] - columns_of(cell), ' ');
      line += i == 0 ? cell : "   ";
      line += padding;
      if (i > 0) line += cell;
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string verdict_text(const Report& report) {
  std::string text = printable(report.run.name) + "\n" + wrapped("  Verdict: ", report.verdict());
  for (const Answer* answer : {&report.convergence(), &report.bottleneck}) {
    if (!answer->caveat.empty()) text += wrapped("  Thin evidence: ", answer->caveat);
  }
  for (const std::string& advice : report.advice()) text += wrapped("  - ", advice);
  return text;
}

// The lines are not wrapped, as they may be in a script without spaces.
std::string samples_text(const History& run) {
  if (run.samples.empty()) return "";
  std::string text =
      fmt::format("\nSample translations, at update {}\n", show_count(run.samples.front().translations.back().update));
  for (const Sample& sample : run.samples) {
    text += fmt::format("{}    source:    {}\n    reference: {}\n    ours:      {}\n",
                        &sample == run.samples.data() ? "" : "\n", printable(sample.source),
                        printable(sample.reference), printable(sample.translations.back().text));
  }
  return text;
}

std::string answers_text(const Report& report) {
  std::string text;
  int number = 0;
  for (const Answer& answer : report.answers) {
    text += fmt::format("\n{:>2}. {}\n{}", ++number, answer.question, wrapped("    ", answer.text));
    if (!answer.caveat.empty()) text += wrapped("    Thin evidence: ", answer.caveat);
    for (const Table& table : answer.tables) text += "\n" + table_text(table, "      ");
  }
  return text + samples_text(report.run);
}

telemetry::Record report_record(const Report& report) {
  telemetry::Record record{{"format_version", report_format_version},
                           {"run", report.run.name},
                           {"verdict", report.verdict()},
                           {"advice", report.advice()},
                           {"bottleneck", report.bottleneck.verdict}};
  for (const Answer& answer : report.answers) {
    telemetry::Record& part = record[answer.key] = {{"question", answer.question}, {"answer", answer.text}};
    if (!answer.verdict.empty()) part["verdict"] = answer.verdict;
    if (!answer.caveat.empty()) part["thin_evidence"] = answer.caveat;
    part.update(answer.figures);
  }
  return record;
}

}  // namespace

std::string render_text(std::span<const Report> reports, bool brief) {
  constexpr size_t abreast = 3;
  if (reports.size() == 1) return verdict_text(reports.front()) + (brief ? "" : answers_text(reports.front()));
  std::vector<std::string> blocks;
  for (const Report& report : reports) blocks.push_back(verdict_text(report));
  if (brief) return join_list(blocks);
  const Table all = comparison(reports);
  for (size_t first = 1; first <= reports.size(); first += abreast) {
    Table part;
    for (const std::vector<std::string>& row : all.rows) {
      std::vector<std::string>& cells = part.rows.emplace_back(1, row.front());
      for (size_t i = first; i < std::min(first + abreast, row.size()); ++i) cells.push_back(row[i]);
    }
    blocks.push_back(table_text(part, ""));
  }
  if (const std::optional<Table> spread = spread_over_seeds(reports)) blocks.push_back(table_text(*spread, ""));
  return join_list(blocks);
}

std::string render_json(std::span<const Report> reports) {
  std::vector<std::string> objects;
  for (const Report& report : reports) objects.push_back(telemetry::json_text(report_record(report)));
  return objects.size() == 1 ? objects.front() + "\n" : "[" + join_list(objects, ",\n") + "]\n";
}

}  // namespace nmt::report
