#include "report/answer.h"

#include <fmt/format.h>

#include <cmath>

#include "base/units.h"

namespace nmt::report {
namespace {

bool is_showable(double value) { return value >= 0 && value < 1e18; }

}  // namespace

std::string show_count(double count) { return is_showable(count) ? format_count(std::llround(count)) : "?"; }

std::string show_count(double count, std::string_view noun) {
  return fmt::format("{} {}{}", show_count(count), noun, std::round(count) == 1 ? "" : "s");
}

std::string show_bytes(double bytes) { return is_showable(bytes) ? format_bytes(std::llround(bytes)) : "?"; }

std::string show_duration(double seconds) { return is_showable(seconds) ? format_duration(seconds) : "?"; }

std::string show_step(double seconds) {
  if (!is_showable(seconds)) return "?";
  if (seconds >= 99.95) return format_duration(seconds);
  return seconds < 0.9995 ? fmt::format("{:.3g} ms", std::round(seconds * 1e6) / 1e3)
                          : fmt::format("{:.3g} s", seconds);
}

std::string show_percent(double share) {
  return is_showable(share) ? fmt::format("{:.{}f}%", 100 * share, share < 0.0995 && share >= 0.0005 ? 1 : 0) : "?";
}

std::string show_fixed(double value, int decimals) {
  return is_showable(std::abs(value)) ? fmt::format("{:.{}f}", value, decimals) : "?";
}

std::string show_scaled(double value, std::string_view unit) {
  if (!is_showable(value)) return "?";
  size_t power = 0;
  for (; value >= 999.5; ++power) value /= 1000;
  return fmt::format("{:.3g}{}{}{}", value, unit.empty() ? "" : " ",
                     std::string_view(" kMGTPE").substr(power, power > 0), unit);
}

}  // namespace nmt::report
