#include "base/units.h"

#include <array>
#include <cctype>
#include <cmath>

#include "base/error.h"
#include "base/strings.h"

namespace nmt::inline base {
namespace {

// Reads a finite number from the front of `text`, and removes it.
bool take_number(std::string_view& text, double& value) {
  const auto [end, code] = std::from_chars(text.data(), text.data() + text.size(), value);
  text.remove_prefix(static_cast<size_t>(end - text.data()));
  return code == std::errc() && std::isfinite(value);
}

}  // namespace

std::string format_count(uint64_t count) {
  std::string digits = std::to_string(count);
  for (size_t at = digits.size(); at > 3; at -= 3) digits.insert(at - 3, 1, ',');
  return digits;
}

std::string format_count(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_bytes(uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1000;
  size_t unit = 0;
  for (; value >= 999.5; ++unit) value /= 1000;
  return fmt::format("{:.{}f} {}B", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, "kMGTPE"[unit]);
}

std::string format_duration(double seconds) {
  if (seconds < 9.95) return fmt::format("{:.1f}s", seconds);
  const int64_t whole = std::llround(std::fmin(seconds, 1e15));
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  if (whole < 86400) return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
  return fmt::format("{}d{:02}h", whole / 86400, whole / 3600 % 24);
}

int64_t parse_integer(std::string_view text) {
  const std::optional<int64_t> value = to_number<int64_t>(text);
  if (!value) fail_usage("'{}' is not a whole number", text);
  return *value;
}

double parse_number(std::string_view text) {
  const double value = to_number<double>(text).value_or(NAN);
  if (!std::isfinite(value)) fail_usage("'{}' is not a number such as 0.1 or 5e-4", text);
  return value;
}

uint64_t parse_bytes(std::string_view text) {
  std::string_view rest = text;
  double value = 0;
  const bool read = take_number(rest, value);
  if (!rest.empty()) {
    const size_t power = std::string_view("KMGT").find(static_cast<char>(std::toupper(rest.front())));
    if (power != std::string_view::npos) {
      value = std::ldexp(value, 10 * static_cast<int>(power + 1));
      rest.remove_prefix(1);
    }
  }
  if (!read || value < 1 || value > 0x1p62 || !(rest.empty() || rest == "B" || rest == "iB")) {
    fail_usage("'{}' is not a size such as 128M or 1G", text);
  }
  return static_cast<uint64_t>(value);
}

double parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 5> units{
      {{"s", 1}, {"min", 60}, {"m", 60}, {"h", 3600}, {"d", 86400}}};
  std::string_view rest = text;
  double seconds = 0;
  do {
    double value = 0;
    double scale = 0;
    if (take_number(rest, value) && value >= 0) {
      for (const auto& [suffix, size] : units) {
        if (!rest.starts_with(suffix)) continue;
        rest.remove_prefix(suffix.size());
        scale = size;
        break;
      }
    }
    if (scale == 0) fail_usage("'{}' is not a duration such as 40s, 3m or 1h30m", text);
    seconds += value * scale;
  } while (!rest.empty());
  return seconds;
}

}  // namespace nmt::inline base
