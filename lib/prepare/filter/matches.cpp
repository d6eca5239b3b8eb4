// A stem's sentences are visited once to count what the other side has, and once more to find the best partner in each.
#include "prepare/filter/matches.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "text/association.h"

namespace nmt::prepare::filter {
namespace {

using text::Frequency;
using text::frequency_of;
using Stems = text::WordIds;

// The association as the bits of a float. They order as it does if it is positive, and integers compare sooner.
int32_t strength_of(int together, int count, Frequency partner) {
  return std::bit_cast<int32_t>(text::association(together, count, partner));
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
      : section_(section),
        teaches_(teaches),
        candidates_(candidates),
        which_(which),
        occurrences_(section.is_lettered.size(), candidates.size(),
                     [&](size_t i) { return stems_of(candidates[i][which], which); }) {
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
    found_.resize(occurrences_.sentences.size());
    // Common stems have low numbers, so each task takes stems from all over.
    const size_t stems = section_.is_lettered.size(), tasks = 16 * team.size();
    std::vector<Tally> tallies(team.size(), {text::PartnerCounts(stems), std::vector<int32_t>(stems)});
    team.run(static_cast<int>(tasks), [&](int task, int thread) {
      for (size_t stem = task; stem < stems; stem += tasks) match(stem, tallies[thread]);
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
    text::PartnerCounts together;
    std::vector<int32_t> strengths;  // of the partners, with one pair left out
  };

  Stems stems_of(size_t pair, int side) const { return section_.pairs[pair].sides[side].stems; }

  void match(uint32_t stem, Tally& tally) {
    const size_t start = occurrences_.starts[stem];
    const std::span<const uint32_t> places = occurrences_.of(stem);
    text::PartnerCounts& together = tally.together;
    int32_t* const strengths = tally.strengths.data();
    int count = 0;
    for (size_t i = 0; i < places.size(); ++i) {
      foresee(start + i);
      const Other& other = others_[places[i]];
      if (!other.teaches) continue;
      ++count;
      together.add(other.stems());
    }
    int32_t most = 0;
    for (const uint32_t partner : together.partners()) {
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
    together.clear();
  }

  void foresee(size_t occurrence) const {
    if (occurrence + 12 >= occurrences_.sentences.size()) return;
    prefetch(&others_[occurrences_.sentences[occurrence + 12]]);
    const Other& soon = others_[occurrences_.sentences[occurrence + 6]];
    prefetch(soon.first);
    prefetch(soon.first + soon.size);
  }

  // Takes the pairs of a candidate out of the stem's counts, or puts them back. Returns the change in its own count.
  int recount(const Candidate& candidate, uint32_t stem, text::PartnerCounts& together, int change) const {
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
  text::Occurrences occurrences_;  // in the candidates
  std::vector<Match> found_;       // for each occurrence
};

}  // namespace

Matches find_matches(const Section& section, const std::vector<bool>& teaches, std::span<const Candidate> candidates,
                     int which, WorkerTeam& team) {
  return Matcher(section, teaches, candidates, which).run(team);
}

}  // namespace nmt::prepare::filter
