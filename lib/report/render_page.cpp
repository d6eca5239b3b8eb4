// The page has no script and loads nothing, and its policy forbids both.
#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/version.h"
#include "report/comparison.h"
#include "report/plot.h"
#include "report/render.h"

namespace nmt::report {
namespace {

constexpr std::string_view page_head = R"css(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --ink: #1d232a; --soft: #59636e; --line: #dde2e7; --card: #fff; --page: #f4f6f8; --warn: #8a5300; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e8ec; --soft: #a0aab4; --line: #39414a; --card: #1e242b; --page: #14181d; --warn: #f0b558; }
}
* { box-sizing: border-box; }
body { max-width: 1280px; margin: 0 auto; padding: 16px; font: 15px/1.5 system-ui, sans-serif; color: var(--ink);
  background: var(--page); overflow-wrap: anywhere; }
h1 { margin: 4px 0 12px; font-size: 22px; }
h2 { margin: 28px 0 10px; font-size: 18px; }
h3, figcaption { margin: 0 0 6px; font-size: 15px; font-weight: 600; }
p, ul { margin: 6px 0; }
code { font-size: 0.92em; white-space: nowrap; }
.cards { display: grid; gap: 12px; grid-template-columns: repeat(auto-fill, minmax(min(100%, 360px), 1fr)); }
.verdicts { grid-template-columns: repeat(auto-fit, minmax(min(100%, 360px), 1fr)); }
.answers { columns: 2 440px; column-gap: 12px; }
.answers section { break-inside: avoid; margin-bottom: 12px; }
section, figure { min-width: 0; margin: 0; padding: 14px 16px; border: 1px solid var(--line); border-radius: 8px;
  background: var(--card); }
.verdict { border-left-width: 5px; }
.verdict > p:first-of-type { font-size: 17px; font-weight: 600; }
.verdict ul { padding-left: 20px; }
.thin { color: var(--warn); }
.none, footer, caption { color: var(--soft); }
footer { margin: 16px 0; font-size: 13px; }
.scroll { overflow-x: auto; margin-top: 8px; }
table { width: 100%; border-collapse: collapse; font-size: 13.5px; font-variant-numeric: tabular-nums; }
caption { text-align: left; }
th, td { padding: 3px 0 3px 12px; border-bottom: 1px solid var(--line); text-align: right; white-space: nowrap; }
th:first-child, td:first-child { padding-left: 0; text-align: left; }
dl { display: grid; grid-template-columns: auto 1fr; gap: 3px 12px; margin: 0; }
dt { color: var(--soft); white-space: nowrap; }
dd { min-width: 0; margin: 0; }
svg { display: block; width: 100%; }
svg text { font-size: 12px; fill: var(--soft); }
.grid { stroke: var(--line); }
polyline { fill: none; stroke: currentColor; stroke-width: 1.7; stroke-linejoin: round; }
polyline.dashed { stroke-dasharray: 4 3; stroke-width: 1.2; }
circle { fill: currentColor; }
.legend { display: flex; flex-wrap: wrap; gap: 0 14px; padding: 0; list-style: none; font-size: 13px; }
.legend i { display: inline-block; width: 16px; margin-right: 5px; border-top: 3px solid; vertical-align: middle; }
.legend i.dashed { border-top: 2px dashed; }
.bars { display: grid; grid-template-columns: auto 1fr; gap: 3px 8px; max-height: 320px; overflow-y: auto; font-size: 13px; }
.bars div { display: flex; }
</style>
)css";

// Sets each --flag apart, so that no line breaks within it.
std::string prose_html(std::string_view raw) {
  const std::string text = escape_html(raw);
  std::string html;
  for (size_t done = 0; done < text.size();) {
    const size_t start = std::min(text.find("--", done), text.size());
    const size_t end =
        std::min({text.find_first_not_of("-abcdefghijklmnopqrstuvwxyz", start), start + 24, text.size()});
    html += text.substr(done, start - done);
    if (start < end) html += fmt::format("<code>{}</code>", text.substr(start, end - start));
    done = end;
  }
  return html;
}

std::string table_html(const Table& table) {
  std::string html = R"(<div class="scroll"><table>)";
  if (!table.title.empty()) html += fmt::format("<caption>{}</caption>", escape_html(table.title));
  for (const auto& row : table.rows) {
    html += "<tr>";
    for (const std::string& cell : row)
      html += fmt::format("<{0}>{1}</{0}>", &row == table.rows.data() ? "th" : "td", escape_html(cell));
    html += "</tr>\n";
  }
  return html + "</table></div>";
}

std::string caveat_html(const Answer& answer) {
  return answer.caveat.empty() ? ""
                               : fmt::format(R"(<p class="thin">Thin evidence: {}</p>)", prose_html(answer.caveat));
}

std::string verdict_html(const Report& report, size_t index) {
  std::string advice;
  for (const std::string& item : report.advice()) advice += fmt::format("<li>{}</li>", prose_html(item));
  return fmt::format(
      R"(<section class="verdict" style="border-left-color:{}"><h3>{}</h3><p>{}</p>{}{}<ul>{}</ul></section>)"
      "\n",
      plot_colour(index), escape_html(report.run.name), prose_html(report.verdict()), caveat_html(report.convergence()),
      caveat_html(report.bottleneck), advice);
}

// Its translations at a few validations, evenly spaced up to the last.
std::string sample_html(const Sample& sample) {
  const auto row = [](std::string_view name, std::string_view text) {
    return fmt::format(R"(<dt>{}</dt><dd dir="auto">{}</dd>)", name, escape_html(text));
  };
  std::string rows = row("source", sample.source) + row("reference", sample.reference);
  const size_t all = sample.translations.size(), shown = std::min<size_t>(all, 4);
  for (size_t i = 0; i < shown; ++i) {
    const Sample::Translation& ours = sample.translations[i * (all - 1) / std::max<size_t>(shown - 1, 1)];
    rows += row("update " + show_count(ours.update), ours.text);
  }
  return "<section><dl>" + rows + "</dl></section>\n";
}

std::string samples_html(const History& run, bool alone) {
  std::string html;
  for (const Sample& sample : run.samples) html += sample_html(sample);
  return html.empty() ? ""
                      : fmt::format(R"(<h2>Sample translations{}</h2><div class="cards">{}</div>)",
                                    alone ? "" : ": " + escape_html(run.name), html);
}

std::string answers_html(const Report& report) {
  std::string html;
  int number = 0;
  for (const Answer& answer : report.answers) {
    html += fmt::format("<section><h3>{}. {}</h3><p>{}</p>{}", ++number, answer.question, prose_html(answer.text),
                        caveat_html(answer));
    for (const Table& table : answer.tables) html += table_html(table);
    html += "</section>\n";
  }
  return fmt::format(R"(<h2>{}</h2><div class="answers">{}</div>)", escape_html(report.run.name), html);
}

std::string rank_bars(const std::string& title, const Timing& timing) {
  const std::array<std::pair<const char*, double RankTime::*>, 5> parts{
      {{"compute", &RankTime::compute},
       {"network", &RankTime::network},
       {"data", &RankTime::data},
       {"saving", &RankTime::saving},
       {"waiting for a slower rank", &RankTime::waiting}}};
  std::string bars, legend;
  for (size_t rank = 0; rank < timing.ranks.size(); ++rank) {
    bars += fmt::format("<span>rank {}</span><div>", rank);
    for (size_t i = 0; i < parts.size(); ++i) {
      const double share = timing.ranks[rank].*parts[i].second / timing.ranks[rank].seconds();
      if (share > 0.001)
        bars += fmt::format(R"(<b style="width:{:.1f}%;background:{}" title="{} {}"></b>)", 100 * std::min(share, 1.0),
                            plot_colour(i), parts[i].first, show_percent(share));
    }
    bars += "</div>";
  }
  for (size_t i = 0; i < parts.size(); ++i)
    legend += fmt::format(R"(<li><i style="color:{}"></i>{}</li>)", plot_colour(i), parts[i].first);
  return fmt::format("<figure><figcaption>{}</figcaption>{}</figure>\n", escape_html(title),
                     bars.empty()
                         ? R"(<p class="none">No rank has been timed.</p>)"
                         : fmt::format(R"(<div class="bars">{}</div><ul class="legend">{}</ul>)", bars, legend));
}

template <class Point, class Value>
std::vector<PlotPoint> curve_of(const std::vector<Point>& points, const Value& value) {
  std::vector<PlotPoint> curve;
  curve.reserve(points.size());
  for (const Point& point : points) curve.push_back({point.update, std::invoke(value, point)});
  return curve;
}

std::string plots_html(std::span<const Report> reports) {
  const bool alone = reports.size() == 1;
  std::vector<Series> loss, bleu, rate, speed, traffic;
  std::string bars;
  for (size_t i = 0; i < reports.size(); ++i) {
    const History& run = reports[i].run;
    const std::string name = alone ? "" : run.name;
    loss.push_back({alone ? "training, with dropout" : "", alone ? 4 : i, true, curve_of(run.train, &TrainPoint::nll)});
    if (alone) loss.push_back({"training pairs, no dropout", 1, false, curve_of(run.valid, &ValidPoint::train_nll)});
    loss.push_back({alone ? "validation" : name, i, false, curve_of(run.valid, &ValidPoint::nll)});
    bleu.push_back({name + (alone ? "" : ": ") + run.bleu_label(), i, false, curve_of(run.valid, &ValidPoint::bleu)});
    rate.push_back({name, i, false, curve_of(run.train, &TrainPoint::rate)});
    speed.push_back(
        {name, i, false, curve_of(run.train, [](const TrainPoint& point) { return point.tokens / point.seconds; })});
    if (std::ranges::any_of(run.train, [](const TrainPoint& point) { return point.sent_bytes > 0; })) {
      traffic.push_back({name + (alone ? "" : ": ") +
                             (run.timed_job().hosts() > 1 ? "a host, to the network" : "a rank, within its host"),
                         i, false, curve_of(run.train, [](const TrainPoint& point) {
                           return 8e-6 * point.sent_bytes / point.seconds;
                         })});
    }
    bars += rank_bars(alone ? "Each rank's time" : "Each rank's time: " + name, run.timed_job().timing);
  }
  const std::string nothing = "No update has been logged.";
  return line_plot(alone ? "Loss without smoothing, in nats" : "Validation and (dashed) training loss", std::move(loss),
                   nothing, /*from_zero=*/false) +
         line_plot("Validation BLEU", std::move(bleu), "Not measured.") +
         line_plot("Learning rate", std::move(rate), nothing) +
         line_plot("Target tokens a second", std::move(speed), nothing) +
         (traffic.empty() ? "" : line_plot("Traffic sent, in Mbit/s", traffic, nothing)) + bars;
}

std::string comparison_html(std::span<const Report> reports) {
  if (reports.size() == 1) return "";
  const std::optional<Table> spread = spread_over_seeds(reports);
  return "<h2>Side by side</h2><section>" + table_html(comparison(reports)) + (spread ? table_html(*spread) : "") +
         "</section>";
}

}  // namespace

std::string render_page(std::span<const Report> reports) {
  std::string verdicts, samples, answers;
  for (size_t i = 0; i < reports.size(); ++i) {
    verdicts += verdict_html(reports[i], i);
    samples += samples_html(reports[i].run, reports.size() == 1);
    answers += answers_html(reports[i]);
  }
  return fmt::format(
      R"({}<title>{} - nmt-report</title></head><body><h1>Training report</h1>
<div class="cards verdicts">{}</div>{}
<h2>Plots</h2><div class="cards">{}</div>
{}{}<footer>Made by nmt-report {}; its manual page gives the rule behind each answer.</footer></body></html>
)",
      page_head, reports.size() == 1 ? escape_html(reports.front().run.name) : fmt::format("{} runs", reports.size()),
      verdicts, comparison_html(reports), plots_html(reports), samples, answers, version());
}

}  // namespace nmt::report
