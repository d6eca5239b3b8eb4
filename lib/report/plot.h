// Line plots as inline SVG, and the escaping that all of the page goes through.
#pragma once

#include <string>
#include <vector>

namespace nmt::report {

// Safe as an element's text, and within a quoted attribute.
std::string escape_html(std::string_view text);

// A CSS colour. The first few are told apart also by the colour-blind.
std::string plot_colour(size_t index);

struct PlotPoint {
  double x, y;
};

struct Series {
  std::string label;
  size_t colour = 0;
  bool dashed = false;
  std::vector<PlotPoint> points;  // in order of x; those that are not finite are left out
};

// At most `most` points: the means of equal runs of the finite ones.
std::vector<PlotPoint> thin_out(std::vector<PlotPoint> points, size_t most);

// A <figure> of values against updates. `if_empty` stands in for a plot that has no points.
std::string line_plot(const std::string& title, std::vector<Series> all, const std::string& if_empty,
                      bool from_zero = true);

}  // namespace nmt::report
