#include "score/ngrams.h"

#include <algorithm>
#include <iterator>
#include <string_view>
#include <vector>

namespace nmt::score {
namespace {

using Ngrams = std::vector<std::u32string_view>;

Ngrams sorted_ngrams(std::u32string_view text, size_t order) {
  Ngrams ngrams;
  for (size_t at = 0; at + order <= text.size(); ++at) ngrams.push_back(text.substr(at, order));
  std::sort(ngrams.begin(), ngrams.end());
  return ngrams;
}

}  // namespace

// On sorted lists with repeats, a union takes the greater count of each item, and an intersection the lesser.
int64_t count_matches(const std::u32string& hypothesis, std::span<const std::u32string> references, size_t order) {
  Ngrams allowed, matched;
  for (const std::u32string& reference : references) {
    const Ngrams own = sorted_ngrams(reference, order);
    Ngrams both;
    std::set_union(allowed.begin(), allowed.end(), own.begin(), own.end(), std::back_inserter(both));
    allowed = std::move(both);
  }
  const Ngrams given = sorted_ngrams(hypothesis, order);
  std::set_intersection(given.begin(), given.end(), allowed.begin(), allowed.end(), std::back_inserter(matched));
  return static_cast<int64_t>(matched.size());
}

}  // namespace nmt::score
