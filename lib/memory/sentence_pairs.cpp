#include "memory/sentence_pairs.h"

#include <algorithm>
#include <utility>

#include "markup/placeholders.h"
#include "text/scan.h"
#include "text/sentence_breaks.h"
#include "text/unicode.h"
#include "text/words.h"

namespace nmt::memory {
namespace {

std::vector<std::string_view> sentences_of(std::string_view text) {
  std::vector<std::string_view> sentences;
  while (!text.empty()) {
    const std::string_view line = text::trim(text::take_until(text, '\n'));
    if (line.empty()) continue;
    std::vector<size_t> ends = text::find_sentence_breaks(line, [](std::string_view /*word*/) { return false; });
    ends.push_back(line.size());
    for (size_t begin = 0; const size_t end : ends)
      sentences.push_back(text::trim(text::Range{std::exchange(begin, end), end}.in(line)));
  }
  return sentences;
}

}  // namespace

std::vector<std::array<std::string_view, 2>> sentence_pairs(std::string_view source, std::string_view target) {
  constexpr size_t most_sentences = 20;
  constexpr double slack = 10, most_stretch = 1.4;
  const std::vector<std::string_view> sources = sentences_of(source), targets = sentences_of(target);
  if (sources.size() < 2 || sources.size() > most_sentences || sources.size() != targets.size()) return {};
  const double ratio = static_cast<double>(target.size()) / static_cast<double>(source.size());
  std::vector<std::array<std::string_view, 2>> pairs;
  for (size_t i = 0; i < sources.size(); ++i) {
    const double stretch =
        (static_cast<double>(targets[i].size()) + slack) / (ratio * static_cast<double>(sources[i].size()) + slack);
    // A small letter shows a line that was only wrapped.
    if (std::max(stretch, 1 / stretch) > most_stretch || text::is_lower(text::character_at(sources[i], 0)) ||
        !markup::Placeholders(sources[i]).are_kept_in(markup::Placeholders(targets[i])))
      return {};
    pairs.push_back({sources[i], targets[i]});
  }
  return pairs;
}

}  // namespace nmt::memory
