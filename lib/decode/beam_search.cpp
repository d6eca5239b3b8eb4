#include "decode/beam_search.h"

#include <algorithm>

namespace nmt::decode {

// The search for one sentence.
class BeamSearch::Beam {
 public:
  Beam(const BeamSearch& search, int32_t limit) : search_(&search), limit_(limit), live_(1) {}

  int64_t rows() const { return std::ssize(live_); }

  // Takes the ranked tokens of this sentence's rows, which start at `first_row`, and adds its next rows to `next`.
  void advance(const Ranking& ranking, int32_t sentence, int32_t first_row, model::Frontier& next) {
    list_candidates(ranking, first_row);
    const auto width = static_cast<size_t>(search_->options_.beam);
    std::vector<Live> extended;
    for (size_t place = 0; place < candidates_.size() && extended.size() < width; ++place) {
      const Candidate& candidate = candidates_[place];
      const Live& parent = live_[candidate.parent];
      if (candidate.token == model::end_of_sentence) {
        if (place < width)
          finished_.push_back({parent.ids, search_->normalised(candidate.log_prob, parent.ids.size() + 1)});
        continue;
      }
      Live& child = extended.emplace_back(parent);
      child.ids.push_back(candidate.token);
      child.log_prob = candidate.log_prob;
      child.shows = child.shows || search_->shows(candidate.token);
      child.parent_row = first_row + candidate.parent;
    }
    live_ = std::move(extended);
    if (finished_.size() >= width) live_.clear();
    for (const Live& live : live_) {
      next.sentences.push_back(sentence);
      next.parents.push_back(live.parent_row);
      next.tokens.push_back(live.ids.back());
    }
  }

  Hypotheses take_results() {
    std::stable_sort(finished_.begin(), finished_.end(),
                     [](const auto& a, const auto& b) { return a.score > b.score; });
    finished_.resize(std::min<size_t>(finished_.size(), search_->options_.beam));
    return std::move(finished_);
  }

 private:
  struct Live {
    std::vector<int32_t> ids;
    double log_prob = 0;
    bool shows = false;
    int32_t parent_row = 0;
  };
  struct Candidate {
    double log_prob;
    int32_t parent, token;
  };

  void list_candidates(const Ranking& ranking, int32_t first_row) {
    candidates_.clear();
    for (int32_t parent = 0; parent < rows(); ++parent) {
      const Live& live = live_[parent];
      const bool must_end = std::ssize(live.ids) + 1 >= limit_;
      const int64_t start = (first_row + parent) * ranking.choices;  // where the end of sentence is
      for (int64_t i = live.shows || must_end ? 0 : 1; i < (must_end ? 1 : ranking.choices); ++i) {
        candidates_.push_back({live.log_prob + ranking.log_probs[start + i], parent, ranking.ids[start + i]});
      }
    }
    std::stable_sort(candidates_.begin(), candidates_.end(),
                     [](const auto& a, const auto& b) { return a.log_prob > b.log_prob; });
  }

  const BeamSearch* search_;
  int32_t limit_;
  std::vector<Live> live_;
  std::vector<Candidate> candidates_;
  Hypotheses finished_;
};

std::vector<Hypotheses> BeamSearch::decode(std::span<const model::Example> batch) {
  std::vector<Beam> beams;
  for (const model::Example& example : batch) beams.emplace_back(*this, length_limit(example));
  for (model::Frontier frontier = first_frontier(batch.size()); !frontier.tokens.empty();) {
    const Ranking& ranking = predictor_.rank(frontier, choices_);
    model::Frontier next;
    for (int32_t row = 0; row < std::ssize(frontier.tokens);) {
      Beam& beam = beams[frontier.sentences[row]];
      const auto rows = static_cast<int32_t>(beam.rows());
      beam.advance(ranking, frontier.sentences[row], row, next);
      row += rows;
    }
    frontier = std::move(next);
  }
  std::vector<Hypotheses> results(beams.size());
  for (size_t i = 0; i < beams.size(); ++i) results[i] = beams[i].take_results();
  return results;
}

std::vector<Hypotheses> BeamSearch::search(std::span<const Sentence> sources) {
  std::vector<model::Example> examples(sources.size());
  for (size_t i = 0; i < sources.size(); ++i) examples[i].source = sources[i];
  return run(examples);
}

}  // namespace nmt::decode
