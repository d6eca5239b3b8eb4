#include "formats/document/catalogue/similar_texts.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "text/unicode.h"

namespace nmt::formats {
namespace {

// Sorted, and each once.
std::vector<uint32_t> triples_of(std::string_view message) {
  std::vector<uint32_t> triples;
  uint32_t last = 0;
  for (const unsigned char byte : text::to_lower(text::repair_utf8(message))) {
    if (byte == '_' || byte == '&' || byte == '~') continue;  // an accelerator may move
    last = (last << 8 | byte) & 0xFFFFFF;
    triples.push_back(last);
  }
  std::ranges::sort(triples);
  triples.erase(std::unique(triples.begin(), triples.end()), triples.end());
  return triples;
}

double shared_part(const std::vector<uint32_t>& first, const std::vector<uint32_t>& other) {
  const auto shared =
      std::ranges::count_if(first, [&](uint32_t one) { return std::ranges::binary_search(other, one); });
  return 2.0 * static_cast<double>(shared) / static_cast<double>(first.size() + other.size());
}

}  // namespace

std::vector<std::pair<size_t, size_t>> pair_similar_texts(std::span<const std::string_view> old,
                                                          std::span<const std::string_view> changed) {
  // A triple that many texts have says little, and would make the search quadratic.
  constexpr size_t most_holders = 32;
  constexpr double least_shared = 0.7;
  std::vector<std::vector<uint32_t>> triples;
  std::unordered_map<uint32_t, std::vector<size_t>> holders;
  std::unordered_map<std::string_view, size_t> exact;
  for (size_t i = 0; i < old.size(); ++i) {
    exact.emplace(old[i], i);
    for (const uint32_t triple : triples.emplace_back(triples_of(old[i]))) holders[triple].push_back(i);
  }
  std::vector<std::pair<size_t, size_t>> pairs;
  std::map<size_t, std::pair<double, size_t>> best;  // for each old text
  for (size_t i = 0; i < changed.size(); ++i) {
    if (const auto found = exact.find(changed[i]); found != exact.end()) {
      pairs.emplace_back(found->second, i);
      best[found->second].first = 2;
      continue;
    }
    const std::vector<uint32_t> own = triples_of(changed[i]);
    std::map<size_t, size_t> votes;
    for (const uint32_t triple : own) {
      if (holders[triple].size() > most_holders) continue;
      for (const size_t holder : holders[triple]) ++votes[holder];
    }
    if (votes.empty()) continue;
    const auto weight = [&](const auto& each) {
      return static_cast<double>(each.second) / static_cast<double>(own.size() + triples[each.first].size());
    };
    const size_t likeliest = std::ranges::max_element(votes, {}, weight)->first;
    const double shared = shared_part(own, triples[likeliest]);
    if (shared >= least_shared && shared > best[likeliest].first) best[likeliest] = {shared, i};
  }
  for (const auto& [index, match] : best) {
    if (match.first <= 1) pairs.emplace_back(index, match.second);
  }
  return pairs;
}

}  // namespace nmt::formats
