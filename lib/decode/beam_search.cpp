#include "decode/beam_search.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/activity.h"
#include "base/error.h"

namespace nmt {

static_assert(end_of_sentence == Vocabulary::eos);

// The search for one sentence.
class BeamSearch::Beam {
 public:
  Beam(const BeamSearch& search, int32_t limit) : search_(&search), limit_(limit), live_(1) {}

  int64_t rows() const { return std::ssize(live_); }

  // Takes the ranked tokens of this sentence's rows, which start at `first_row`, and adds its next rows to `next`.
  void advance(int32_t sentence, int32_t first_row, Frontier& next) {
    list_candidates(first_row);
    const auto width = static_cast<size_t>(search_->options_.beam);
    std::vector<Live> extended;
    for (size_t place = 0; place < candidates_.size() && extended.size() < width; ++place) {
      const Candidate& candidate = candidates_[place];
      const Live& parent = live_[candidate.parent];
      if (candidate.token == end_of_sentence) {
        if (place < width) finished_.push_back({parent.ids, normalised(candidate.log_prob, parent.ids.size() + 1)});
        continue;
      }
      Live& child = extended.emplace_back(parent);
      child.ids.push_back(candidate.token);
      child.log_prob = candidate.log_prob;
      child.shows = child.shows || search_->is_blank_[candidate.token] == 0;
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

  std::vector<Hypothesis> take_results() {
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

  void list_candidates(int32_t first_row) {
    candidates_.clear();
    for (int32_t parent = 0; parent < rows(); ++parent) {
      const Live& live = live_[parent];
      const bool must_end = std::ssize(live.ids) + 1 >= limit_;
      const int64_t start = (first_row + parent) * search_->choices_;  // where the end of sentence is
      for (int64_t i = live.shows || must_end ? 0 : 1; i < (must_end ? 1 : search_->choices_); ++i) {
        const float log_prob = search_->ranking_.log_probs[start + i];
        if (std::isnan(log_prob))
          fail("the model's output is not a number; try --precision fp32, or an earlier checkpoint");
        candidates_.push_back({live.log_prob + log_prob, parent, search_->ranking_.ids[start + i]});
      }
    }
    std::stable_sort(candidates_.begin(), candidates_.end(),
                     [](const auto& a, const auto& b) { return a.log_prob > b.log_prob; });
  }

  double normalised(double log_prob, size_t tokens) const {
    const auto length = static_cast<double>(tokens);
    return log_prob /
           std::pow(search_->options_.gnmt_norm ? (5 + length) / 6 : length, search_->options_.length_penalty);
  }

  const BeamSearch* search_;
  int32_t limit_;
  std::vector<Live> live_;
  std::vector<Candidate> candidates_;
  std::vector<Hypothesis> finished_;
};

BeamSearch::BeamSearch(Device& device, Model& model, const Tensor& weights, const Lexicon& lexicon,
                       const SearchOptions& options)
    : device_(device),
      model_(model),
      weights_(weights),
      is_blank_(lexicon.vocabulary().size()),
      options_(options),
      choices_(1 + std::min(options.beam, lexicon.vocabulary().size() - Vocabulary::control_count)) {
  for (int32_t id = Vocabulary::control_count; id < std::ssize(is_blank_); ++id)
    is_blank_[id] = lexicon.is_blank(id) ? 1 : 0;
  if (options_.batch_tokens == 0) options_.batch_tokens = device.traits().micro_tokens / std::max(options.beam, 2);
}

// In steps, the last of which gives the end of sentence.
int32_t BeamSearch::length_limit(const Example& example) const {
  return std::min(3 * static_cast<int32_t>(example.source.size()) + 12, model_.longest_output());
}

int64_t BeamSearch::total_rows(std::span<const Example> batch) const {
  int64_t steps = 0;
  for (const Example& example : batch) steps += length_limit(example);
  return steps * options_.beam;
}

// A dry run of the widest step, plus room for the longest histories.
int64_t BeamSearch::memory_for(std::span<const Example> batch) {
  Frontier widest;
  for (int32_t sentence = 0; sentence < std::ssize(batch); ++sentence)
    widest.sentences.insert(widest.sentences.end(), options_.beam, sentence);
  widest.tokens.resize(widest.sentences.size());
  return Arena::measure(device_.traits(), [&](Device& dry, Arena& arena) {
    const Pass pass{dry, arena, weights_};
    const Tokens source = packer_.pack(dry, arena, batch).source;
    rank_tokens(pass, model_.start_decoding(pass, batch, source, total_rows(batch))->step(pass, widest));
    arena.take(DType::i32, 1, total_rows(batch));
  });
}

void BeamSearch::rank_tokens(const Pass& pass, const Tensor& logits) {
  const TopK op{.log_probs = pass.arena.take(DType::f32, logits.rows, choices_),
                .ids = pass.arena.take(DType::i32, logits.rows, choices_),
                .logits = logits,
                .pinned_id = end_of_sentence,
                .first_id = Vocabulary::control_count};
  pass.run(op);
  ranking_.log_probs.resize(op.ids.size());
  ranking_.ids.resize(op.ids.size());
  pass.device.download(ranking_.log_probs.data(), op.log_probs);
  pass.device.download_now(ranking_.ids.data(), op.ids);
}

void BeamSearch::search_batch(std::span<const Example> batch, std::vector<Beam>& beams) {
  const int64_t needed = memory_for(batch);
  if (!arena_ || arena_->capacity() < needed) {
    arena_.reset();
    if (batch.size() > 1 && needed > device_.free_bytes() / 2) {
      search_batch(batch.first(batch.size() / 2), beams);
      return search_batch(batch.subspan(batch.size() / 2), beams);
    }
    arena_.emplace(device_, needed + needed / 4);
  }
  const Pass pass{device_, *arena_, weights_};
  const Arena::Scope scope(pass.arena);
  const auto decoding =
      model_.start_decoding(pass, batch, packer_.pack(device_, pass.arena, batch).source, total_rows(batch));
  const size_t first_beam = beams.size();
  Frontier frontier;
  for (const Example& example : batch) {
    frontier.sentences.push_back(static_cast<int32_t>(beams.size() - first_beam));
    frontier.tokens.push_back(end_of_sentence);
    beams.emplace_back(*this, length_limit(example));
  }
  while (!frontier.tokens.empty()) {
    const Arena::Scope step_scope(pass.arena);
    rank_tokens(pass, decoding->step(pass, frontier));
    Frontier next;
    for (int32_t row = 0; row < std::ssize(frontier.tokens);) {
      Beam& beam = beams[first_beam + frontier.sentences[row]];
      const auto rows = static_cast<int32_t>(beam.rows());
      beam.advance(frontier.sentences[row], row, next);
      row += rows;
    }
    frontier = std::move(next);
    note_activity();
  }
}

std::vector<std::vector<Hypothesis>> BeamSearch::search(std::span<const Sentence> sources) {
  // Sentences of like length end at like times, which keeps the steps wide.
  std::vector<size_t> order(sources.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return sources[a].size() > sources[b].size(); });
  std::vector<std::vector<Hypothesis>> results(sources.size());
  for (size_t first = 0; first < order.size();) {
    std::vector<Example> batch;
    for (int64_t tokens = 0; first + batch.size() < order.size() && tokens < options_.batch_tokens;) {
      batch.push_back({.source = sources[order[first + batch.size()]]});
      tokens += std::ssize(batch.back().source) + 1;
    }
    std::vector<Beam> beams;
    search_batch(batch, beams);
    for (Beam& beam : beams) results[order[first++]] = beam.take_results();
  }
  return results;
}

}  // namespace nmt
