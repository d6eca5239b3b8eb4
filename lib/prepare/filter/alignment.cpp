#include "prepare/filter/alignment.h"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "base/file.h"
#include "base/random.h"
#include "prepare/filter/matches.h"
#include "prepare/filter/statistics.h"

namespace nmt::prepare::filter {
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
  // A sentence aligner goes by length, so its mistakes have about the right one.
  const auto length = [&](uint32_t pair) { return static_cast<int64_t>(section.pairs[pair].sides[1].length); };
  const auto misfit = [&](uint32_t pair) { return std::abs(length(pair) - length(teachers[one])); };
  const uint32_t first = teachers[random.below(teachers.size())], second = teachers[random.below(teachers.size())];
  return {teachers[one], misfit(first) <= misfit(second) ? first : second};
}

class Aligner {
 public:
  // The candidates are the section's pairs, and then the decoys.
  Aligner(const Section& section, const std::vector<bool>& teaches, std::span<const uint32_t> teachers,
          WorkerTeam& team)
      : section_(section) {
    for (uint32_t pair = 0; pair < section.pairs.size(); ++pair) candidates_.push_back({pair, pair});
    // Trusted pairs may be of another domain. They all teach words, but they do not outvote the corpus.
    const std::span<const uint32_t> own(std::ranges::lower_bound(teachers, section.trusted), teachers.end());
    const std::span<const uint32_t> trusted = teachers.first(teachers.size() - own.size());
    add_examples(own, most_examples);
    own_examples_ = examples_.size();
    add_examples(trusted, std::max(own_examples_, 5 * least_teaching_pairs));
    Random random(1);
    while (decoys_.size() < std::min(decoy_count, 8 * examples_.size())) {
      const bool is_own = random.below(examples_.size()) < own_examples_;
      const Candidate decoy = draw_decoy(section, is_own ? own : trusted, random);
      if (decoy[0] == decoy[1]) continue;
      decoys_.push_back(candidates_.size());
      candidates_.push_back(decoy);
    }
    for (const int which : {0, 1}) matches_[which] = find_matches(section, teaches, candidates_, which, team);
    match_lengths();
  }

  // Some of the examples are misaligned themselves. So each round weighs them by what the last one made of them.
  void learn() {
    std::vector<double> weights(examples_.size(), 1);
    for (int round = 0; round < 3; ++round) {
      fit(weights);
      noise_ = share_like_decoys([&](size_t candidate) { return log_ratio(candidate); });
      for (size_t i = 0; i < own_examples_; ++i) weights[i] = sigmoid(log_ratio(examples_[i]) + prior());
    }
  }

  // How much likelier the candidate is as a translation than as a decoy, as a logarithm.
  double log_ratio(size_t candidate) const { return model_.log_odds(features_of(candidate)); }
  // What a pair loses for lengths that differ far more than usual, as when most of a sentence is missing.
  double length_penalty(size_t pair) const { return 2 * std::max(std::abs(gaps_[pair]) / usual_gap_ - 4, 0.0); }

  // It goes by the matches alone, as what is learnt from unrelated lines is chance.
  bool seems_unrelated() const {
    const auto is_sentence = [&](uint32_t pair) { return section_.pairs[pair].sides[0].weight >= 5 * word_weight; };
    const bool is_list_of_terms = 2 * std::ranges::count_if(own_examples(), is_sentence) <= std::ssize(own_examples());
    return !is_list_of_terms && share_like_decoys([&](size_t candidate) {
                                  double sum = 0;
                                  for (const Match match : matches_[0].of(candidate)) sum += match % match_levels;
                                  return sum / static_cast<double>(matches_[0].of(candidate).size());
                                }) > 0.75;
  }

  // How far below 0 a ratio must be for the pair to go.
  double tolerance() const {
    // A misaligned pair does more harm than a good one does good. But however many there are, each needs evidence.
    const double by_odds = std::max(prior() - 1.2, 1.0);
    // Where translations stand well clear of the decoys, little is lost by being strict, and other noise goes too.
    std::vector<double> ratios;
    for (const uint32_t pair : own_examples()) {
      if (const double ratio = log_ratio(pair); ratio > 0) ratios.push_back(ratio);
    }
    return std::clamp(3.5 * std::max(spread(ratios), 1.0) - median(ratios), 0.0, by_odds);
  }

 private:
  void add_examples(std::span<const uint32_t> pairs, size_t most) {
    const size_t count = std::min(pairs.size(), most);
    for (size_t i = 0; i < count; ++i) examples_.push_back(pairs[i * pairs.size() / count]);
  }
  std::span<const uint32_t> own_examples() const { return std::span(examples_).first(own_examples_); }

  // The log of the odds that a pair is a translation, before it is read.
  double prior() const { return std::log(1 / std::clamp(noise_, 1e-3, 0.5) - 1); }

  // A ratio of lengths is treated as one more match: its kind is the length, and its level the distance from the usual.
  void match_lengths() {
    const auto length = [&](uint32_t pair, int which) { return section_.pairs[pair].sides[which].length + 2.0; };
    std::vector<double> ratios;
    for (const uint32_t pair : examples_) ratios.push_back(length(pair, 1) / length(pair, 0));
    const double usual = median(std::move(ratios));
    for (const Candidate& candidate : candidates_) {
      const double source = length(candidate[0], 0) * usual, target = length(candidate[1], 1);
      const int kind = std::clamp(static_cast<int>(std::log2(source + target)) - 4, 0, 4);
      const auto level = static_cast<int>(std::abs(std::log(target / source)) * 8);
      lengths_.push_back(kind * match_levels + std::min(level, match_levels - 1));
      gaps_.push_back((target - source) / std::sqrt(source + target));
    }
    std::vector<double> gaps;
    for (const uint32_t pair : examples_) gaps.push_back(gaps_[pair]);
    usual_gap_ = std::max(spread(std::move(gaps)), 0.7);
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

  // Hardly any translation scores as low as two in three decoys, and misaligned pairs do so as often.
  template <class Score>
  double share_like_decoys(const Score& score) const {
    std::vector<double> scores;
    for (const uint32_t decoy : decoys_) scores.push_back(score(decoy));
    const double share = 2.0 / 3, limit = quantile(std::move(scores), share);
    const auto low = std::ranges::count_if(own_examples(), [&](uint32_t pair) { return score(pair) < limit; });
    return static_cast<double>(low) / share / static_cast<double>(own_examples_ + 1);
  }

  const Section& section_;
  std::vector<Candidate> candidates_;
  std::vector<uint32_t> examples_, decoys_;  // among the candidates
  size_t own_examples_ = 0;                  // how many of the first are not trusted
  std::array<Matches, 2> matches_;
  std::vector<Match> lengths_;
  std::vector<double> gaps_;  // between the lengths, on a scale that does not grow with them (Gale and Church 1993)
  double usual_gap_ = 1;
  std::array<Evidence, 3> evidence_;  // of the source's words, the target's words and the lengths
  Logistic model_;
  double noise_ = 0;  // the share of misaligned pairs
};

double score_of(const Pair& pair, double ratio, double tolerance) {
  // Words that were left as they are prove nothing.
  if (pair.is_repeat) ratio = std::ranges::equal(pair.sides[0].stems, pair.sides[1].stems) ? 0 : std::min(ratio, 0.0);
  // A word or two may have any of many translations, so they get the benefit of the doubt.
  const double words = std::min(pair.sides[0].weight, pair.sides[1].weight) / double{word_weight};
  const double score = ratio + tolerance;
  return std::max(score, std::min(score + 4 - 1.2 * words, 0.0));
}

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
  const double tolerance = aligner.tolerance();
  for_each_index(team, section.pairs.size(), [&](size_t index, int /*thread*/) {
    Pair& pair = section.pairs[index];
    const double ratio = aligner.log_ratio(originals[index]) - aligner.length_penalty(index);
    pair.score = static_cast<float>(score_of(pair, ratio, tolerance));
  });
  return aligner.seems_unrelated() ? Learning::unrelated : Learning::done;
}

}  // namespace nmt::prepare::filter
