#include "train/feed.h"

#include <algorithm>
#include <utility>

#include "base/machine.h"
#include "train/monitor/gradient_noise.h"
#include "train/update/schedule.h"

namespace nmt::train {
namespace {

// Every rank transforms the whole update, as it needs all the lengths and ids to find its share without asking. So the
// work grows with the ranks. A thread that is ahead sleeps.
int feed_threads(const Settings& settings, int ranks) {
  constexpr int ranks_a_thread = 2, most = 16;
  return transform_options(settings).any() ? std::min({1 + ranks / ranks_a_thread, available_cores(), most}) : 1;
}

}  // namespace

model::SoftmaxSample softmax_sample_for(const corpus::Batch& batch, const model::ModelConfig& config,
                                        const Settings& settings, uint64_t key) {
  if (!settings.samples_softmax()) return {};
  std::vector<int32_t> targets;
  for (const corpus::PairView& pair : batch.pairs)
    targets.insert(targets.end(), pair.target.begin(), pair.target.end());
  return draw_softmax_sample(config, targets, settings.softmax_share, key);
}

Feed::Feed(comm::Cluster& cluster, const RunSetup& setup, const device::DeviceTraits& traits, Monitor& monitor)
    : cluster_(cluster), setup_(setup), traits_(traits), monitor_(monitor) {
  cluster.together([&] {
    stream_.emplace(setup.data.folders, setup.lexicon, stream_options(settings_), transform_options(settings_),
                    setup_.state.progress.epochs, feed_threads(settings_, cluster.size()));
    stream_.value().next(upcoming_);
  });
}

void Feed::read_ahead() {
  const Monitor::Scope scope = monitor_.enter(Phase::reading);
  std::swap(batch_, upcoming_);
  stream_.value().next(upcoming_);
}

UpdatePlan Feed::next() {
  read_ahead();
  const int64_t update = next_update();
  const corpus::PairRange own = rank_share(batch_.pairs, cost_, balancer_.speeds(), cluster_.rank());
  monitor_.add_cost(own.cost);
  const model::DropoutRates dropout = dropout_at(settings_, planned_.epochs, setup_.data.size.target_tokens);
  const double rate = learning_rate(settings_, update, expected_updates());
  planned_ = {static_cast<double>(update), 0, batch_.epochs};
  round_.add({.updates = 1,
              .source_tokens = batch_.source_tokens,
              .target_tokens = batch_.target_tokens,
              .pairs = std::ssize(batch_.pairs),
              .skipped_pairs = batch_.skipped,
              .rate = rate,
              .dropout = dropout.residual,
              .end = planned_});
  const uint64_t key = mix(settings_.seed, update);
  sample_ = softmax_sample_for(batch_, setup_.model, settings_, key);
  const bool last = ends_round();
  if (last) pending_.push_back(std::exchange(round_, {}));
  return {.work = {.pairs = std::span(batch_.pairs).subspan(own.begin, own.end - own.begin),
                   .first_index = own.begin,
                   .update_key = key,
                   .dropout = dropout,
                   .sample = &sample_,
                   .probe = probe_for(update, settings_, cluster_.size(), traits_)},
          .target_tokens = batch_.target_tokens,
          .rate = static_cast<float>(rate),
          .next_ids = upcoming_.ids,
          .ends_round = last};
}

// Only the time limit looks at outcomes, so that no other depends on how late the device gives them.
double Feed::expected_updates() const {
  const Limits limits = settings_.limits();
  const double epoch_updates = setup_.data.epoch_updates(settings_);
  return std::min(Limits{limits.updates, {}, limits.epochs}.expected_updates(planned_, epoch_updates),
                  Limits{.seconds = limits.seconds}.expected_updates(setup_.state.progress, epoch_updates));
}

bool Feed::ends_round() const {
  return settings_.local_steps == 0 || static_cast<int64_t>(planned_.updates) % settings_.local_steps == 0 ||
         settings_.limits().reached(planned_) || (settings_.max_seconds && planned_.updates >= expected_updates());
}

Round Feed::finish_round(const Outcome& outcome) {
  Round round = pending_.front();
  pending_.pop_front();
  round.end.seconds = outcome.reports.front().host.clock;
  round.skipped_updates = round.updates - (outcome.state.adam_steps - setup_.state.step.adam_steps);
  if (settings_.balance) balancer_.observe(outcome.reports);
  return round;
}

}  // namespace nmt::train
