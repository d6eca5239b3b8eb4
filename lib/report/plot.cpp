#include "report/plot.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/answer.h"

namespace nmt::report {
namespace {

constexpr double plot_width = 400, plot_height = 230, plot_left = 52, plot_right = 384, plot_top = 8, plot_bottom = 192;

// Between round numbers that take in both values.
struct Axis {
  double start = 0, step = 1;
  int steps = 1;

  Axis(double least, double largest) {
    if (!(largest > 1e-30)) return;
    const double reach = std::max(largest - least, largest / 20),
                 power = std::pow(10.0, std::floor(std::log10(reach / 5)));
    for (const double factor : {10, 5, 2, 1}) {
      if (reach <= 5 * factor * power) step = factor * power;
    }
    start = std::floor(least / step) * step;
    steps = std::clamp(static_cast<int>(std::ceil((largest - start) / step - 1e-9)), 1, 7);
  }

  double value(int tick) const { return start + tick * step; }
  double place(double at, double from, double to) const {
    return from + (to - from) * std::max(at - start, 0.0) / (step * steps);
  }
  std::string label(int tick) const {
    return step >= 1000 ? show_scaled(value(tick), "") : fmt::format("{:.4g}", value(tick));
  }
};

std::string grid_svg(const Axis& x, const Axis& y) {
  std::string svg;
  for (int tick = 0; tick <= y.steps; ++tick) {
    const double at = y.place(y.value(tick), plot_bottom, plot_top);
    svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/><text x="{}" y="{:.1f}" text-anchor="end">{}</text>)",
                       plot_left, at, plot_right, plot_left - 6, at + 4, y.label(tick));
  }
  for (int tick = 0; tick <= x.steps; ++tick) {
    svg += fmt::format(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)",
                       x.place(x.value(tick), plot_left, plot_right), plot_bottom + 17, x.label(tick));
  }
  return svg + fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">update</text>)", (plot_left + plot_right) / 2,
                           plot_height - 4);
}

std::string series_svg(const Series& series, const Axis& x, const Axis& y) {
  constexpr size_t most_dots = 30;
  std::string line, dots;
  for (const PlotPoint& point : series.points) {
    const double across = x.place(point.x, plot_left, plot_right), down = y.place(point.y, plot_bottom, plot_top);
    line += fmt::format("{:.1f},{:.1f} ", across, down);
    if (series.points.size() > most_dots) continue;
    dots += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5"><title>{:.4g} at update {}</title></circle>)",
                        across, down, point.y, show_count(point.x));
  }
  return fmt::format(R"(<g style="color:{}"><polyline{} points="{}"/>{}</g>)", plot_colour(series.colour),
                     series.dashed ? R"( class="dashed")" : "", line, dots);
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char byte : printable(text)) {
    switch (byte) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      case '\'': escaped += "&#39;"; break;
      default: escaped += byte;
    }
  }
  return escaped;
}

std::string plot_colour(size_t index) {
  constexpr std::array<const char*, 6> first{"#2a7fc1", "#e07b1a", "#1b9e77", "#c964a8", "#8a8a8a", "#d6452f"};
  return index < first.size() ? first[index] : fmt::format("hsl({},60%,50%)", index * 137 % 360);
}

std::vector<PlotPoint> thin_out(std::vector<PlotPoint> points, size_t most) {
  std::erase_if(points, [](const PlotPoint& point) { return !std::isfinite(point.x) || !std::isfinite(point.y); });
  if (points.size() <= most) return points;
  std::vector<PlotPoint> means(most);
  for (size_t i = 0; i < most; ++i) {
    const size_t first = i * points.size() / most, end = (i + 1) * points.size() / most;
    for (size_t j = first; j < end; ++j) {
      means[i].x += points[j].x / static_cast<double>(end - first);
      means[i].y += points[j].y / static_cast<double>(end - first);
    }
  }
  return means;
}

std::string line_plot(const std::string& title, std::vector<Series> all, const std::string& if_empty, bool from_zero) {
  constexpr size_t most_points = 300;
  PlotPoint largest{5, 0};
  double least = from_zero ? 0 : INFINITY;
  for (Series& series : all) {
    series.points = thin_out(std::move(series.points), most_points);
    for (const PlotPoint& point : series.points) {
      largest = {std::max(largest.x, point.x), std::max(largest.y, point.y)};
      least = std::clamp(point.y, 0.0, least);
    }
  }
  std::erase_if(all, [](const Series& series) { return series.points.empty(); });
  const std::string caption = fmt::format("<figure><figcaption>{}</figcaption>", escape_html(title));
  if (all.empty()) return fmt::format("{}<p class=\"none\">{}</p></figure>\n", caption, escape_html(if_empty));
  const Axis x(0, largest.x), y(least, largest.y);
  std::string svg = grid_svg(x, y), legend;
  for (const Series& series : all) {
    svg += series_svg(series, x, y);
    if (series.label.empty()) continue;
    legend += fmt::format(R"(<li><i{} style="color:{}"></i>{}</li>)", series.dashed ? R"( class="dashed")" : "",
                          plot_colour(series.colour), escape_html(series.label));
  }
  return fmt::format(
      R"({}<svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg><ul class="legend">{}</ul></figure>)"
      "\n",
      caption, plot_width, plot_height, escape_html(title), svg, legend);
}

}  // namespace nmt::report
