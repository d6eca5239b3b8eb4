#include "cli/doubts.h"

#include <fmt/ranges.h>

#include "base/diagnostics.h"
#include "base/units.h"

namespace nmt::inline cli {

using Kind = translate::Issue::Kind;

void Doubts::add(uint64_t line, std::span<const translate::Issue> issues) {
  for (const auto& [kind, message] : issues) {
    Tally& tally = tallies_[{kind, kind == Kind::untranslated ? message : ""}];
    if (std::exchange(tally.last, line) == line) continue;
    if (tally.count++ < most_named) tally.lines.push_back(line);
  }
}

void Doubts::report(const std::string& file, std::string_view fate) const {
  constexpr std::array<std::string_view, names_of(Kind{}).size()> causes{
      "",
      "a loop was stopped",
      "the translation is cut off at the limit of length",
      "the translation seems to be the model's own invention",
      "the model copied its source",
      "a placeholder had to be put in, moved or taken out",
      "a number is missing, or may be wrong",
      "a term is missing",
      "the model's vocabulary lacks a character",
      "a sentence too long for the model was split",
      "invalid bytes were replaced",
  };
  for (const auto& [key, tally] : tallies_) {
    const auto& [kind, reason] = key;
    warn("{} {}: {}", file, name_lines(tally.lines, tally.count),
         kind == Kind::untranslated ? fmt::format("{}, as {}", fate, reason)
                                    : std::string(causes[static_cast<size_t>(kind)]));
  }
}

std::string name_lines(std::span<const uint64_t> lines, uint64_t count) {
  return fmt::format("line{} {}{}", count > 1 ? "s" : "", fmt::join(lines, ", "),
                     count > lines.size() ? fmt::format(" and {} more", format_count(count - lines.size())) : "");
}

}  // namespace nmt::inline cli
