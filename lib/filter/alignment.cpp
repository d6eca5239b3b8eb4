#include "filter/alignment.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/file.h"
#include "base/random.h"
#include "filter/matches.h"
#include "filter/statistics.h"

namespace nmt::filter {
namespace {

constexpr size_t decoy_count = 8000, most_examples = 16000;

// How much likelier each level of each kind of match is in a translation than in a decoy, as a logarithm.
class Evidence {
 public:
  void count(Match match, bool is_decoy, double weight) { counts_[is_decoy ? 1 : 0][match] += weight; }

  void finish() {
    constexpr double doubt = 3;  // added to each count, so that what was seldom seen proves little
    for (int first = 0; first < match_kinds * match_levels; first += match_levels) {
      std::array<double, 2> totals{1e-9, 1e-9};
      for (int match = first; match < first + match_levels; ++match) {
        for (const int side : {0, 1}) totals[side] += counts_[side][match];
      }
      const double fewer = std::min(totals[0], totals[1]);
      const auto seen = [&](int side, int match) { return counts_[side][match] * fewer / totals[side] + doubt; };
      for (int match = first; match < first + match_levels; ++match)
        logs_[match] = std::log(seen(0, match) / seen(1, match));
    }
  }

  double of(Match match) const { return logs_[match]; }

 private:
  using Table = std::array<double, match_kinds * match_levels>;
  std::array<Table, 2> counts_{};
  Table logs_{};
};

// The pairs that are worth learning from, each once. `originals` gets the first of each pair's duplicates.
std::vector<bool> choose_teachers(const Section& section, std::vector<uint32_t>& originals) {
  std::vector<bool> teaches;
  std::unordered_map<uint64_t, uint32_t> firsts(section.pairs.size());
  for (const Pair& pair : section.pairs) {
    const auto index = static_cast<uint32_t>(teaches.size());
    const bool is_fit = pair.reason == Reason::none && !pair.is_repeat;
    const uint64_t hash = mix(hash_bytes(bytes_of(pair.sides[0].stems)), hash_bytes(bytes_of(pair.sides[1].stems)));
    originals.push_back(is_fit ? firsts.try_emplace(hash, index).first->second : index);
    teaches.push_back(is_fit && originals.back() == index);
  }
  return teaches;
}

// Sentences slip by a line more often than by many, and a neighbour is harder to tell, as it has the same topic.
// But in a sorted list of phrases or messages, it may well mean the same.
Candidate draw_decoy(const Section& section, std::span<const uint32_t> teachers, Random& random) {
  const size_t one = random.below(teachers.size()), next = one + 2 * random.below(2) - 1;
  if (random.uniform() < 0.8 && next < teachers.size()) {
    const std::span<const uint32_t> own = section.pairs[teachers[one]].sides[0].stems;
    const std::span<const uint32_t> near = section.pairs[teachers[next]].sides[0].stems;
    const size_t shared = std::ranges::count_if(own, [&](uint32_t stem) { return std::ranges::count(near, stem) > 0; });
    if (std::min(own.size(), near.size()) >= 2 * shared + 3) return {teachers[one], teachers[next]};
  }
  return {teachers[one], teachers[random.below(teachers.size())]};
}

class Aligner {
 public:
  // The candidates are the section's pairs, and then the decoys.
  Aligner(const Section& section, const std::vector<bool>& teaches, std::span<const uint32_t> teachers,
          WorkerTeam& team)
      : section_(section) {
    for (uint32_t pair = 0; pair < section.pairs.size(); ++pair) candidates_.push_back({pair, pair});
    Random random(1);
    while (decoys_.size() < std::min(decoy_count, 8 * teachers.size())) {
      const Candidate decoy = draw_decoy(section, teachers, random);
      if (decoy[0] == decoy[1]) continue;
      decoys_.push_back(candidates_.size());
      candidates_.push_back(decoy);
    }
    const size_t examples = std::min(teachers.size(), most_examples);
    for (size_t i = 0; i < examples; ++i) examples_.push_back(teachers[i * teachers.size() / examples]);
    for (const int which : {0, 1}) matches_[which] = find_matches(section, teaches, candidates_, which, team);
    match_lengths();
  }

  // Some of the examples are misaligned themselves. So each round weighs them by what the last one made of them.
  void learn() {
    std::vector<double> weights(examples_.size(), 1);
    for (int round = 0; round < 3; ++round) {
      fit(weights);
      estimate_noise();
      for (size_t i = 0; i < examples_.size(); ++i) {
        if (examples_[i] >= section_.trusted) weights[i] = sigmoid(log_ratio(examples_[i]) + prior());
      }
    }
  }

  // How much likelier the candidate is as a translation than as a decoy, as a logarithm.
  double log_ratio(size_t candidate) const { return model_.log_odds(features_of(candidate)); }
  // The share of misaligned pairs.
  double noise() const { return noise_; }
  // The log of the odds that a pair is a translation, before it is read.
  double prior() const { return std::log(1 / std::clamp(noise_, 1e-3, 0.5) - 1); }

 private:
  // A ratio of lengths is treated as one more match: its kind is the length, and its level the distance from the usual.
  void match_lengths() {
    const auto length = [&](uint32_t pair, int which) { return section_.pairs[pair].sides[which].characters + 2.0; };
    std::vector<double> ratios;
    for (const uint32_t pair : examples_) ratios.push_back(length(pair, 1) / length(pair, 0));
    const double usual = median(std::move(ratios));
    for (const Candidate& candidate : candidates_) {
      const double source = length(candidate[0], 0) * usual, target = length(candidate[1], 1);
      const int kind = std::clamp(static_cast<int>(std::log2(source + target)) - 4, 0, 4);
      const auto level = static_cast<int>(std::abs(std::log(target / source)) * 8);
      lengths_.push_back(kind * match_levels + std::min(level, match_levels - 1));
    }
  }

  // The words of a sentence are not independent witnesses, so their sum is scaled down.
  Features features_of(size_t candidate) const {
    double sum = 0, words = 4;
    for (const int which : {0, 1}) {
      for (const Match match : matches_[which].of(candidate)) sum += evidence_[which].of(match);
      words += static_cast<double>(matches_[which].of(candidate).size());
    }
    return {1, sum / std::sqrt(words), evidence_[2].of(lengths_[candidate])};
  }

  void fit(std::span<const double> weights) {
    const auto for_each_example = [&](const auto& visit) {
      for (size_t i = 0; i < examples_.size(); ++i) visit(examples_[i], false, weights[i]);
      for (const uint32_t decoy : decoys_) visit(decoy, true, 1);
    };
    evidence_ = {};
    for_each_example([&](size_t candidate, bool is_decoy, double weight) {
      for (const int which : {0, 1}) {
        for (const Match match : matches_[which].of(candidate)) evidence_[which].count(match, is_decoy, weight);
      }
      evidence_[2].count(lengths_[candidate], is_decoy, weight);
    });
    for (Evidence& evidence : evidence_) evidence.finish();
    std::vector<Observation> observations;
    for_each_example([&](size_t candidate, bool is_decoy, double weight) {
      observations.push_back({features_of(candidate), !is_decoy, weight});
    });
    model_ = fit_logistic(observations);
  }

  // Hardly any translation scores as low as the worse half of the decoys, and half of the misaligned pairs do.
  void estimate_noise() {
    std::vector<double> scores;
    for (const uint32_t decoy : decoys_) scores.push_back(log_ratio(decoy));
    const double middle = median(std::move(scores));
    double low = 0, all = 1;
    for (const uint32_t pair : examples_) {
      if (pair < section_.trusted) continue;
      low += log_ratio(pair) < middle ? 1 : 0;
      ++all;
    }
    noise_ = (2 * low + 0.05) / all;
  }

  const Section& section_;
  std::vector<Candidate> candidates_;
  std::vector<uint32_t> examples_, decoys_;  // among the candidates
  std::array<Matches, 2> matches_;
  std::vector<Match> lengths_;
  std::array<Evidence, 3> evidence_;  // of the source's words, the target's words and the lengths
  Logistic model_;
  double noise_ = 0;
};

}  // namespace

Learning score_alignment(Section& section, WorkerTeam& team) {
  std::vector<uint32_t> originals, teachers;
  const std::vector<bool> teaches = choose_teachers(section, originals);
  for (uint32_t pair = 0; pair < teaches.size(); ++pair) {
    if (teaches[pair]) teachers.push_back(pair);
  }
  if (teachers.size() < least_teaching_pairs) return Learning::too_few;
  Aligner aligner(section, teaches, teachers, team);
  aligner.learn();
  // A misaligned pair does more harm than a good one does good. But however many there are, each needs evidence.
  const double lead = std::max(aligner.prior() - 1.2, 1.0);
  for_each_index(team, section.pairs.size(), [&](size_t index, int /*thread*/) {
    Pair& pair = section.pairs[index];
    const double ratio = aligner.log_ratio(originals[index]);
    pair.score = static_cast<float>((pair.is_repeat ? std::min(ratio, 0.0) : ratio) + lead);
  });
  return aligner.noise() > 0.7 ? Learning::unrelated : Learning::done;
}

}  // namespace nmt::filter
