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

model::SoftmaxSample softmax_sample_for(std::span<const corpus::PairView> pairs, const model::ModelConfig& config,
                                        const Settings& settings, uint64_t key) {
  if (!settings.samples_softmax()) return {};
  std::vector<int32_t> targets;
  for (const corpus::PairView& pair : pairs) targets.insert(targets.end(), pair.target.begin(), pair.target.end());
  return draw_softmax_sample(config, targets, settings.softmax_share, key);
}

Feed::Feed(comm::Cluster& cluster, const comm::Cluster& team, const RunSetup& setup, const device::DeviceTraits& traits,
           Monitor& monitor)
    : cluster_(cluster), team_(team), setup_(setup), traits_(traits), monitor_(monitor) {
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

// Teams that go at their own pace still cut the same updates alike, so none sees another's pairs.
corpus::PairRange Feed::team_share() const {
  if (&team_ == &cluster_) return {0, batch_.pairs.size()};
  std::vector<double> sizes(teams_.hosts());
  for (int team = 0; team < teams_.hosts(); ++team) sizes[team] = static_cast<double>(teams_.ranks_on(team).size());
  return rank_share(batch_.pairs, cost_, sizes, teams_.host_of(cluster_.rank()));
}

UpdatePlan Feed::next() {
  read_ahead();
  const int64_t update = next_update();
  const corpus::PairRange share = team_share();
  const std::span<const corpus::PairView> pairs = std::span(batch_.pairs).subspan(share.begin, share.end - share.begin);
  const corpus::PairRange own = rank_share(pairs, cost_, balancer_.speeds(), team_.rank());
  monitor_.add_cost(own.cost);
  const model::DropoutRates dropout = dropout_at(settings_, planned_.epochs, setup_.data.size.target_tokens);
  const double rate = setup_.link_plan.rate_factor * learning_rate(settings_, update, expected_updates());
  planned_ = {static_cast<double>(update), 0, batch_.epochs};
  Round& round = pending_.emplace_back(Round{.updates = 1,
                                             .pairs = std::ssize(pairs),
                                             .skipped_pairs = batch_.skipped,
                                             .rate = rate,
                                             .dropout = dropout.residual,
                                             .end = planned_});
  for (const corpus::PairView& pair : pairs)
    round.source_tokens += std::ssize(pair.source) + 1, round.target_tokens += std::ssize(pair.target) + 1;
  const uint64_t key = mix(settings_.seed, update);
  sample_ = softmax_sample_for(pairs, setup_.model, settings_, key);
  return {.work = {.pairs = pairs.subspan(own.begin, own.end - own.begin),
                   .first_index = share.begin + own.begin,
                   .update_key = key,
                   .dropout = dropout,
                   .sample = &sample_,
                   .probe = &team_ == &cluster_ ? probe_for(update, settings_, cluster_.size(), traits_)
                                                : Replica::Probe::none},
          .target_tokens = round.target_tokens,
          .rate = static_cast<float>(rate),
          .next_ids = upcoming_.ids};
}

// Only the time limit looks at outcomes, so that no other depends on how late the device gives them.
double Feed::expected_updates() const {
  const Limits limits = settings_.limits();
  const double epoch_updates = setup_.data.epoch_updates(settings_);
  return std::min(Limits{limits.updates, {}, limits.epochs}.expected_updates(planned_, epoch_updates),
                  Limits{.seconds = limits.seconds}.expected_updates(setup_.state.progress, epoch_updates));
}

Round Feed::finish_round(const Outcome& outcome) {
  Round round = pending_.front();
  pending_.pop_front();
  round.end.seconds = outcome.reports.front().host.clock;
  round.skipped_updates = round.updates - (outcome.state.adam_steps - setup_.state.step.adam_steps);
  if (setup_.link_plan.balances) balancer_.observe(outcome.reports);
  return round;
}

}  // namespace nmt::train
