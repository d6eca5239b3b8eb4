#include "train/local/local_steps.h"

#include <cmath>
#include <csignal>

#include "base/activity.h"
#include "base/clock.h"

namespace nmt::train {
namespace {

constexpr int64_t most_at_once = 1 << 22;  // values

// Calls `action` with the offset and size of each run of adjacent pieces.
template <class Action>
void for_runs(std::span<const Piece> pieces, const Action& action) {
  for (size_t first = 0, end = 0; first < pieces.size(); first = end) {
    const int64_t offset = pieces[first].share_offset;
    int64_t size = 0;
    for (; end < pieces.size() && pieces[end].share_offset == offset + size && size + pieces[end].size <= most_at_once;
         ++end)
      size += pieces[end].size;
    action(offset, size);
  }
}

}  // namespace

LocalSteps::LocalSteps(comm::Cluster& cluster, device::Device& device, const model::ParameterLayout& layout,
                       const Tensor& master, const Settings& settings, const LinkPlan& plan)
    : cluster_(cluster),
      teams_(cluster.topology().groups()),
      device_(device),
      master_(master),
      plan_(plan),
      closing_seconds_(0.04 * settings.max_seconds.value_or(HUGE_VAL)),
      merger_(cluster, layout, {plan.parts, settings.outer_lr, settings.outer_momentum}),
      scratch_(device.buffer(DType::f32, 1, std::min(master.cols, most_at_once))),
      turn_news_(cluster.size()),
      heard_(cluster.size()),
      paces_(teams_.hosts(), 1) {}

void LocalSteps::start(bool are_alike) {
  const std::span<float> values = merger_.values();
  const Tensor share = master_.col_range(0, std::ssize(values));
  if (!values.empty()) device_.download_now(values.data(), share);
  if (are_alike) return merger_.start();
  begin_step("sending the weights to the other hosts");
  merger_.start_from_first_team();
  if (!values.empty()) device_.upload(share, values.data());
}

void LocalSteps::before_step() {
  if (download_) launch();
  if (++updates_in_turn_ < plan_.updates_a_turn || has_ended_) return;
  if (merging_.valid()) {
    if (!plan_.waits && merging_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
    end_turn();
  }
  if (has_ended_) return;
  begin_turn();
  // A GPU is still at work on this update, so its download is awaited in the next.
  if (device_.traits().lag == 0) launch();
}

void LocalSteps::finish(bool merges) {
  begin_step("merging the last changes");
  if (download_) launch();
  if (merging_.valid()) end_turn();
  for (int left = merges && plan_.parts * turn_seconds_ < closing_seconds_ ? plan_.parts : 1; !has_ended_;) {
    begin_turn();
    verdict_.is_last = --left <= 0 ? 1 : 0;
    launch();
    end_turn();
  }
}

// The mean of the changes, if the teams are equally fast. A slower team's is smaller, and must not dilute the others'.
float LocalSteps::weight_of_sum() const {
  const double fastest = std::ranges::max(paces_);
  double total = 0;
  for (int team = 0; team < teams_.hosts(); ++team)
    total += merger_.share_of(team) * (plan_.waits ? 1 : paces_[team] / fastest);
  return static_cast<float>(1 / std::max(total, 1.0));
}

void LocalSteps::begin_turn() {
  updates_in_turn_ = 0;
  download_ = 0;
  for_runs(merger_.pieces_in(turn_), [&](int64_t offset, int64_t size) {
    download_ = device_.download(&merger_.values()[offset], master_.col_range(offset, size));
  });
  verdict_ = {weight_of_sum()};
  turn_news_[cluster_.rank()] = std::exchange(own_news_, {});
}

void LocalSteps::launch() {
  device_.finish(std::exchange(download_, std::nullopt).value());
  merging_ = std::async(std::launch::async, [this] {
    const ScopedTimer timer(turn_seconds_ = 0);
    merger_.take_turn(turn_, verdict_, turn_news_);
  });
}

void LocalSteps::end_turn() {
  {
    const ScopedTimer timer(held_seconds_);
    merging_.get();
  }
  for_runs(merger_.pieces_in(turn_++), [&](int64_t offset, int64_t size) {
    const Tensor weights = master_.col_range(offset, size), correction = scratch_.col_range(0, size);
    device_.upload(correction, &merger_.values()[offset]);
    device_.run(device::Difference{weights, weights, correction});
  });
  has_ended_ = verdict_.is_last != 0;
  if (!cluster_.is_root()) return;
  for (int rank = 1; rank < cluster_.size(); ++rank) {
    heard_[rank].add(turn_news_[rank]);
    heard_signal_ = std::max(heard_signal_, turn_news_[rank].pause_signal);
  }
  const double memory = 1 - 0.5 / plan_.parts;
  for (int team = 0; team < teams_.hosts(); ++team)
    paces_[team] = memory * paces_[team] + static_cast<double>(turn_news_[teams_.ranks_on(team).front()].updates);
}

void LocalSteps::tell(const Round& round, const RankReport& own) {
  own_news_.add({.effort = own.host.effort,
                 .loss = own.loss,
                 .nll = own.nll,
                 .pause_signal = own.host.pause_signal,
                 .peak_memory = own.host.peak_memory});
  if (teams_.local_rank(cluster_.rank()) > 0) return;
  own_news_.add({.updates = round.updates,
                 .source_tokens = round.source_tokens,
                 .target_tokens = round.target_tokens,
                 .pairs = round.pairs});
}

std::vector<RankReport> LocalSteps::with_other_teams(Round& round, std::span<const RankReport> own_team) {
  std::vector<RankReport> all;
  for (int rank = 0; rank < cluster_.size(); ++rank) {
    if (teams_.host_of(rank) == 0) {
      all.push_back(own_team[teams_.local_rank(rank)]);
      continue;
    }
    const News news = std::exchange(heard_[rank], {.peak_memory = heard_[rank].peak_memory});
    round.source_tokens += news.source_tokens, round.target_tokens += news.target_tokens, round.pairs += news.pairs;
    all.push_back({.loss = static_cast<float>(news.loss),
                   .nll = static_cast<float>(news.nll),
                   .host = {.effort = news.effort, .peak_memory = news.peak_memory}});
  }
  return all;
}

int64_t LocalSteps::pause_signal() const { return has_ended_ ? SIGTERM : heard_signal_; }

}  // namespace nmt::train
