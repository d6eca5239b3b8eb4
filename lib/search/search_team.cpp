#include "search/search_team.h"

#include <algorithm>
#include <utility>

#include "search/beam_search.h"
#include "search/load_weights.h"
#include "search/pair_scorer.h"
#include "search/sampler.h"

namespace nmt::search {
namespace {

// With fewer source tokens than this for each, threads would spend their time reading weights.
constexpr int64_t least_tokens_a_thread = 64;
constexpr int batches_in_flight = 2;

}  // namespace

SearchTeam::SearchTeam(device::Device& device, int threads, std::span<const checkpoint::Checkpoint> checkpoints,
                       tokenizer::Lexicon lexicon, DType precision, const SearchOptions& options)
    : device_(device), lexicon_(std::move(lexicon)), options_(options), team_(on_cpu() ? threads : 1) {
  for (const checkpoint::Checkpoint& checkpoint : checkpoints) {
    configs_.push_back(checkpoint.header().config);
    weights_.push_back(load_weights(device, team_, checkpoint, precision));
  }
  equip(whole_device_, device, options_);
}

size_t SearchTeam::longest_source() const {
  int32_t least = INT32_MAX;
  for (const model::ModelConfig& config : configs_) least = std::min(least, config.max_length);
  return least;
}

size_t SearchTeam::longest_target() const {
  int32_t least = INT32_MAX;
  for (const auto& model : whole_device_.models) least = std::min(least, model->longest_output());
  return least - 1;
}

void SearchTeam::equip(Worker& worker, device::Device& device, SearchOptions options) const {
  // Each step reads all the weights, which on a CPU costs more than a wider step's misses in the cache.
  if (options.batch_tokens == 0 && on_cpu()) options.batch_tokens = 2 * usual_batch_tokens(device.traits(), options);
  std::vector<Member> members;
  for (size_t i = 0; i < configs_.size(); ++i) {
    model::Model& model = *worker.models.emplace_back(model::make_model(configs_[i]));
    model.place(device);
    members.push_back({&model, &weights_[i]});
  }
  switch (options.method) {
    case Method::beam: worker.search = std::make_unique<BeamSearch>(device, members, lexicon_, options); break;
    case Method::sample: worker.search = std::make_unique<Sampler>(device, members, lexicon_, options); break;
    case Method::score: worker.search = std::make_unique<PairScorer>(device, members, lexicon_, options); break;
  }
  options.method = Method::score;
  worker.scorer = std::make_unique<PairScorer>(device, members, lexicon_, options);
}

void SearchTeam::hire_workers(size_t count) {
  SearchOptions options = options_;
  options.memory_share /= static_cast<double>(count);
  while (workers_.size() < count) {
    Worker& worker = workers_.emplace_back();
    worker.own_device = device_.make_lane();
    equip(worker, on_cpu() ? *worker.own_device : device_, options);
  }
}

std::vector<Hypotheses> SearchTeam::share_out(std::unique_ptr<Search> Worker::*kind,
                                              std::span<const model::Example> examples, ConstraintList constraints) {
  int64_t tokens = 0;
  for (const model::Example& example : examples) tokens += std::ssize(example.source) + 1;
  const int workers = on_cpu() ? team_.size() : batches_in_flight;
  // A GPU takes as long for a thin step as for a thinner one.
  const int64_t least_tokens = on_cpu() ? least_tokens_a_thread : (whole_device_.*kind)->limits().tokens / 4;
  if (workers == 1 || tokens < workers * least_tokens || std::ssize(examples) < workers)
    return (whole_device_.*kind)->run(examples, constraints);
  hire_workers(workers);
  // As many batches for each worker, so that they finish together.
  BatchLimits limits = (workers_.front().*kind)->limits();
  limits.tokens = divide_up(tokens, workers * divide_up(tokens, workers * limits.tokens));
  Workload work(examples, limits, constraints);
  if (on_cpu()) {
    team_.run(workers, [&](int /*task*/, int thread) {
      while ((workers_[thread].*kind)->advance(work)) {
      }
    });
  } else {
    for (bool busy = true; std::exchange(busy, false);) {
      for (const Worker& worker : workers_) busy = (worker.*kind)->advance(work) || busy;
    }
  }
  return std::move(work.results);
}

}  // namespace nmt::search
