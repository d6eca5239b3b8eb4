// nmt-report: says what a run did, what limited it, and what would make it faster.
#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/output.h"
#include "base/overwrite.h"
#include "checkpoint/run_folder.h"
#include "cli/command_line.h"
#include "report/render.h"

namespace nmt {
namespace {

constexpr size_t most_runs = 16, most_values = 16;

// As tc(8) spells it.
double parse_link(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  for (const auto& [unit, bits] : {std::pair("kbit", 1e3), {"mbit", 1e6}, {"gbit", 1e9}, {"tbit", 1e12}}) {
    if (!text.ends_with(unit)) continue;
    const double rate = parse_number(text.substr(0, text.size() - 4)) * bits;
    if (rate >= 1e3 && rate <= 1e15) return rate;
  }
  fail_usage("'{}' is not a link speed such as 100mbit or 25gbit", text);
}

// As ping(8) and tc(8) spell it.
double parse_latency(const std::string& text) {
  if (text == "0") return 0;
  for (const auto& [unit, seconds] : {std::pair<std::string_view, double>("us", 1e-6), {"ms", 1e-3}, {"s", 1}}) {
    if (!text.ends_with(unit)) continue;
    const double latency = parse_number(text.substr(0, text.size() - unit.size())) * seconds;
    if (latency >= 0 && latency <= 60) return latency;
    break;
  }
  fail_usage("'{}' is not a round trip such as 200us or 20ms", text);
}

void declare_prediction(CommandLine& command, report::PredictionRequest& request) {
  const auto list = [&](const char* name, const char* value_name, const char* help, std::vector<double>& values,
                        const std::function<double(const std::string&)>& parse) {
    command
        .option(name, value_name, help,
                [&values, parse](const std::string& text) {
                  if (values.size() == most_values) fail_usage("give it at most {} times", most_values);
                  values.push_back(parse(text));
                })
        .repeatable();
  };
  const auto count_up_to = [](double most) {
    return [most](const std::string& text) {
      const auto count = static_cast<double>(parse_integer(text));
      check_range(count, 1, most);
      return count;
    };
  };
  command.heading("What to predict step times for (all but --latency may be repeated)");
  list("--link", "RATE", "A host's link speed, such as 200mbit; by default 100mbit to 100gbit", request.link_bits,
       parse_link);
  list("--ranks", "N", "A number of ranks; by default 2 to 128", request.ranks, count_up_to(128));
  list("--hosts", "N", "A number of hosts for them; by default each has as many ranks as in the run", request.hosts,
       count_up_to(128));
  list("--batch-tokens", "N", "Target tokens an update; by default the run's, and multiples of it",
       request.batch_tokens, count_up_to(1 << 28));
  command.option("--latency", "TIME", "The round trip between hosts, such as 20ms; by default the run's",
                 [&](const std::string& text) { request.round_trip_seconds = parse_latency(text); });
}

int run(CommandLine& command) {
  std::vector<std::string> runs;
  std::string page;
  bool json = false, brief = false;
  int threads = 1;
  report::PredictionRequest request;
  command.texts("RUN", "RUN", runs, "A run folder, or its log; several are compared").required();
  command.flag("--json", json, "Print JSON");
  command.flag("--brief", brief, "Print only the verdict and what to change");
  command.text("--html", "FILE", page, "Also write a self-contained page with plots");
  command.threads(threads);
  declare_prediction(command, request);
  command.parse();
  if (!request.hosts.empty() && !request.ranks.empty() &&
      std::ranges::min(request.hosts) > std::ranges::max(request.ranks))
    fail_usage("there are more --hosts than --ranks; each host needs a rank");
  if (json && brief) fail_usage("give only one of --json and --brief");
  if (runs.size() > most_runs) fail_usage("{} runs are too many to compare; give at most {}", runs.size(), most_runs);
  if (page.ends_with(".jsonl") || page.ends_with(".safetensors") || is_folder(page))
    fail_usage("--html would write to {}; give it a file such as report.html", page);
  if (!page.empty()) {
    for (const std::string& path : runs) refuse_overwriting({"--html", page}, checkpoint::files_behind(path));
    refuse_same_file({"--html", page}, {});
  }

  std::vector<report::Report> reports;
  reports.reserve(runs.size());
  for (const std::string& path : runs) reports.push_back(report::make_report(report::read_history(path), request));
  if (!page.empty()) {
    Output output(page, Output::WithoutReader::discard);
    output.write(report::render_page(reports));
    output.commit();
  }
  print_result(json ? report::render_json(reports) : report::render_text(reports, brief));
  return 0;
}

}  // namespace
}  // namespace nmt

int main(int argc, char** argv) {
  return nmt::run_tool({"nmt-report", "Says what a run did, what limited it, and what would make it faster.",
                        "nmt-report run --html report.html"},
                       argc, argv, nmt::run);
}
