// Two words are associated by the correlation of their occurrences. If n of N pairs have the one, m the other and c
// both, it is (c - n m / N) / sqrt(n (1 - n / N) m (1 - m / N)).
//
// No table of word pairs is kept. For one word at a time, its sentences are visited once to count what the other side
// has, and once more to find the best partner in each.
#include "prepare/filter/matches.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "base/pages.h"

namespace nmt::prepare::filter {
namespace {

using Stems = std::span<const uint32_t>;

// For each stem, the candidates that have it, in order.
struct Occurrences {
  std::vector<uint32_t> starts;
  HugeVector<uint32_t> candidates;
};

struct Frequency {
  float share, scale;  // m / N, and 1 / sqrt(m (1 - m / N))
};

Frequency frequency_of(float count, float total) {
  return {count / total, count <= 0 ? 0 : 1 / std::sqrt(count * (1 - count / total))};
}

// The correlation without the first word's scale, as the bits of a float. They order as it does if it is positive, and
// integers compare sooner.
int32_t strength_of(int together, int count, Frequency partner) {
  return std::bit_cast<int32_t>((static_cast<float>(together) - static_cast<float>(count) * partner.share) *
                                partner.scale);
}
constexpr int32_t same_stem = INT32_MAX;

// `best` is the word's highest correlation. That of a rare word is chance, so such words are sorted by count alone.
Match match_of(int32_t strength, int count, Frequency own, float best) {
  const bool is_rare = count < 8;
  const int commonness = count < 48 ? 0 : own.share < 0.03F ? 1 : 2;
  const int kind = is_rare ? static_cast<int>(std::bit_width(static_cast<unsigned>(count)))
                           : 4 + 6 * commonness + std::clamp(static_cast<int>(best * 7.5F) - 1, 0, 5);
  if (strength == same_stem) return kind * match_levels + match_levels - 1;
  const float nearness = std::bit_cast<float>(strength) * own.scale / (is_rare ? 1 : std::max(best, 0.05F));
  return kind * match_levels + std::min(static_cast<int>((match_levels - 1) * std::sqrt(nearness)), match_levels - 2);
}

class Matcher {
 public:
  Matcher(const Section& section, const std::vector<bool>& teaches, std::span<const Candidate> candidates, int which)
      : section_(section), teaches_(teaches), candidates_(candidates), which_(which) {
    const size_t stems = section.is_lettered.size();
    std::vector<uint32_t> counts(stems);
    for (size_t pair = 0; pair < teaches.size(); ++pair) {
      if (!teaches[pair]) continue;
      ++total_;
      for (const uint32_t stem : stems_of(pair, 1 - which)) ++counts[stem];
    }
    for (const int left_out : {0, 1}) {
      for (const uint32_t count : counts)
        frequencies_[left_out].push_back(frequency_of(static_cast<float>(count) - left_out, total_));
    }
    for (const Candidate& candidate : candidates) {
      const Stems other = stems_of(candidate[1 - which], 1 - which);
      others_.push_back(
          {other.data(), static_cast<uint16_t>(other.size()), candidate[0] == candidate[1] && teaches[candidate[0]]});
    }
  }

  Matches run(WorkerTeam& team) {
    index();
    found_.resize(occurrences_.candidates.size());
    // Common stems have low numbers, so each task takes stems from all over.
    const size_t stems = section_.is_lettered.size(), tasks = 16 * team.size();
    std::vector<Tally> tallies(team.size());
    team.run(static_cast<int>(tasks), [&](int task, int thread) {
      Tally& tally = tallies[thread];
      tally.together.resize(stems);
      tally.partners.resize(stems + 1);
      tally.strengths.resize(stems);
      for (size_t stem = task; stem < stems; stem += tasks) match(stem, tally);
    });
    Matches matches{{}, {0}};
    matches.all.reserve(found_.size());
    for (const Candidate& candidate : candidates_) {
      for (const uint32_t stem : stems_of(candidate[which_], which_))
        matches.all.push_back(found_[occurrences_.starts[stem]++]);
      matches.starts.push_back(matches.all.size());
    }
    return matches;
  }

 private:
  // The other side of a candidate, small enough for the cache to hold them all.
  struct Other {
    const uint32_t* first;
    uint16_t size;
    bool teaches;

    Stems stems() const { return {first, size}; }
  };

  // What a thread knows of the stem in hand.
  struct Tally {
    std::vector<int32_t> together;   // for each stem of the other side; all zero between stems
    std::vector<uint32_t> partners;  // those that it is not zero for
    std::vector<int32_t> strengths;  // of the partners, with one pair left out
  };

  Stems stems_of(size_t pair, int side) const { return section_.pairs[pair].sides[side].stems; }

  void index() {
    std::vector<uint32_t>& starts = occurrences_.starts;
    starts.assign(section_.is_lettered.size() + 1, 0);
    for (const Candidate& candidate : candidates_) {
      for (const uint32_t stem : stems_of(candidate[which_], which_)) ++starts[stem];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    occurrences_.candidates.resize(starts.back());
    for (size_t i = candidates_.size(); i-- > 0;) {
      for (const uint32_t stem : stems_of(candidates_[i][which_], which_)) occurrences_.candidates[--starts[stem]] = i;
    }
  }

  void match(uint32_t stem, Tally& tally) {
    const size_t start = occurrences_.starts[stem];
    const Stems places = Stems(occurrences_.candidates).subspan(start, occurrences_.starts[stem + 1] - start);
    int32_t *const together = tally.together.data(), *const strengths = tally.strengths.data();
    uint32_t* end = tally.partners.data();
    int count = 0;
    for (size_t i = 0; i < places.size(); ++i) {
      foresee(start + i);
      const Other& other = others_[places[i]];
      if (!other.teaches) continue;
      ++count;
      for (const uint32_t partner : other.stems()) {
        *end = partner;
        end += together[partner]++ == 0 ? 1 : 0;
      }
    }
    const Stems partners(tally.partners.data(), end);
    int32_t most = 0;
    for (const uint32_t partner : partners) {
      strengths[partner] = strength_of(together[partner] - 1, count - 1, frequencies_[1][partner]);
      most = std::max(most, strengths[partner]);
    }
    strengths[stem] = same_stem;
    const Frequency usual = frequency_of(count - 1, total_);
    const float best = std::bit_cast<float>(most) * usual.scale;

    for (size_t i = 0; i < places.size(); ++i) {
      foresee(start + i);
      const Other& other = others_[places[i]];
      int32_t strength = 0;
      if (other.teaches) {
        for (const uint32_t partner : other.stems()) strength = std::max(strength, strengths[partner]);
        found_[start + i] = match_of(strength, count - 1, usual, best);
        continue;
      }
      const Candidate& candidate = candidates_[places[i]];
      const int rest = count + recount(candidate, stem, together, -1);
      const std::vector<Frequency>& frequencies = frequencies_[teaches_[candidate[1 - which_]] ? 1 : 0];
      for (const uint32_t partner : other.stems())
        strength = std::max(strength,
                            partner == stem ? same_stem : strength_of(together[partner], rest, frequencies[partner]));
      recount(candidate, stem, together, 1);
      found_[start + i] = match_of(strength, rest, frequency_of(rest, total_), best);
    }
    for (const uint32_t partner : partners) together[partner] = 0;
  }

  void foresee(size_t occurrence) const {
    if (occurrence + 12 >= occurrences_.candidates.size()) return;
    prefetch(&others_[occurrences_.candidates[occurrence + 12]]);
    const Other& soon = others_[occurrences_.candidates[occurrence + 6]];
    prefetch(soon.first);
    prefetch(soon.first + soon.size);
  }

  // Takes the pairs of a candidate out of the stem's counts, or puts them back. Returns the change in its own count.
  int recount(const Candidate& candidate, uint32_t stem, int32_t* together, int change) const {
    int sum = 0;
    for (const uint32_t pair : candidate) {
      const Stems own = stems_of(pair, which_);
      if (!teaches_[pair] || std::ranges::find(own, stem) == own.end()) continue;
      for (const uint32_t partner : stems_of(pair, 1 - which_)) together[partner] += change;
      sum += change;
    }
    return sum;
  }

  const Section& section_;
  const std::vector<bool>& teaches_;
  std::span<const Candidate> candidates_;
  int which_;
  float total_ = 1;                                    // one more than there are, so that no share is 1
  std::array<std::vector<Frequency>, 2> frequencies_;  // on the other side: in all pairs, and with one left out
  std::vector<Other> others_;
  Occurrences occurrences_;
  std::vector<Match> found_;  // for each occurrence
};

}  // namespace

Matches find_matches(const Section& section, const std::vector<bool>& teaches, std::span<const Candidate> candidates,
                     int which, WorkerTeam& team) {
  return Matcher(section, teaches, candidates, which).run(team);
}

}  // namespace nmt::prepare::filter
