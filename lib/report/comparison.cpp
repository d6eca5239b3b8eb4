#include "report/comparison.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/strings.h"

namespace nmt::report {
namespace {

// Of the last job, without those that have no bearing on what is learnt.
Fields settings_of(const Report& report) {
  Fields settings = report.run.jobs.back().settings;
  std::erase_if(settings, [](const auto& field) {
    return lists(" output config dry-run stop-after trace timeout log-every save-every keep-last keep-best ",
                 field.first);
  });
  return settings;
}

// What nmt-train chooses may vary with the speed that it measured.
Fields given_settings_but_seed(const Report& report) {
  Fields settings = settings_of(report);
  for (const std::string& name : report.run.jobs.back().chosen_settings) settings.erase(name);
  settings.erase("seed");
  return settings;
}

double final_perplexity(const Report& report) { return std::exp(report.run.final.nll); }
double final_bleu(const Report& report) { return report.run.final.bleu; }

std::string mean_and_deviation(const std::vector<const Report*>& runs, double (*score)(const Report&)) {
  const auto count = static_cast<double>(runs.size());
  double mean = 0, squares = 0;
  for (const Report* run : runs) mean += score(*run) / count;
  for (const Report* run : runs) squares += std::pow(score(*run) - mean, 2);
  return show_fixed(mean, 2) + (runs.size() > 1 ? " ± " + show_fixed(std::sqrt(squares / (count - 1)), 2) : "");
}

}  // namespace

Table comparison(std::span<const Report> reports) {
  Table table;
  const auto add_row = [&](const std::string& label, const auto& cell) {
    std::vector<std::string>& row = table.rows.emplace_back(1, label);
    for (const Report& report : reports) row.push_back(cell(report));
  };
  add_row("", [](const Report& report) { return report.run.name; });
  std::set<std::string> names;
  for (const Report& report : reports) {
    for (const auto& [name, value] : settings_of(report)) names.insert(name);
  }
  for (const std::string& name : names) {
    add_row("--" + name, [&](const Report& report) {
      const std::string value = report.run.jobs.back().setting(name);
      return value.empty() ? "none" : join_list(split_list(value), ", ");
    });
    const std::vector<std::string>& row = table.rows.back();
    if (std::ranges::count(row, row.back()) == std::ssize(reports)) table.rows.pop_back();
  }
  add_row("validation pairs", [](const Report& report) { return show_count(report.run.final.pairs); });
  add_row("final perplexity", [](const Report& report) { return show_fixed(final_perplexity(report), 2); });
  add_row("final BLEU", [](const Report& report) { return show_fixed(final_bleu(report), 2); });
  add_row("bottleneck", [](const Report& report) { return report.bottleneck.verdict; });
  for (size_t i = 0; i < reports.front().answers.size(); ++i) {
    std::string label = reports.front().answers[i].key;
    std::ranges::replace(label, '_', ' ');
    add_row(label, [&](const Report& report) { return report.answers[i].brief; });
  }
  return table;
}

std::optional<Table> spread_over_seeds(std::span<const Report> reports) {
  std::vector<std::vector<const Report*>> groups;
  for (const Report& report : reports) {
    if (std::isnan(report.run.final.nll)) continue;
    const auto found = std::ranges::find(groups, given_settings_but_seed(report),
                                         [](const auto& group) { return given_settings_but_seed(*group.front()); });
    (found == groups.end() ? groups.emplace_back() : *found).push_back(&report);
  }
  if (std::ranges::none_of(groups, [](const auto& group) { return group.size() > 1; })) return std::nullopt;
  Table table{"Mean and standard deviation over seeds", {{"runs", "final perplexity", "final BLEU"}}};
  for (const std::vector<const Report*>& group : groups) {
    std::vector<std::string> names;
    names.reserve(group.size());
    for (const Report* report : group) names.push_back(report->run.name);
    table.rows.push_back(
        {join_list(names, ", "), mean_and_deviation(group, final_perplexity), mean_and_deviation(group, final_bleu)});
  }
  return table;
}

}  // namespace nmt::report
