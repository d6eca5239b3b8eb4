#include "search/batch.h"

#include "base/activity.h"
#include "search/beam_search.h"
#include "search/pair_scorer.h"
#include "search/sampler.h"

namespace nmt::search {
namespace {

std::unique_ptr<Search> make_search(Predictor& predictor, const Job& like) {
  if (like.options.method == Method::beam) return std::make_unique<BeamSearch>(predictor, like);
  if (like.options.method == Method::sample) return std::make_unique<Sampler>(predictor, like);
  return std::make_unique<PairScorer>(predictor, like);
}

}  // namespace

void Batch::begin_step(device::Device& device, std::span<const Entry> joining) {
  Predictor& predictor = predictor_ ? *predictor_ : predictor_.emplace(ensemble_, device);
  predictor.use(device);
  std::vector<const Job*> jobs;
  for (const Entry& entry : joining) jobs.push_back(&entry.job());
  if (!jobs.empty()) {
    if (!search_ || shape_ != jobs.front()->shape()) search_ = make_search(predictor, *jobs.front());
    shape_ = jobs.front()->shape();
    search_->join(jobs);
  }
  search_->queue_step();
}

std::vector<Hypotheses> Batch::end_step() {
  search_->wait();
  note_activity();
  return search_->read_step();
}

}  // namespace nmt::search
