#include "train/plan/link_plan.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/units.h"
#include "train/local/change_code.h"

namespace nmt::train {
namespace {

// With fewer, merging takes a noticeable share of a CPU, and teaches no more.
constexpr int least_parts = 4;

std::string shown(double value) {
  return value < 10 ? fmt::format("{:.2f}", value) : format_count(std::llround(value));
}

// Each host sends so many values for each parameter, to sum it and to spread it.
double values_sent(const LinkFacts& facts) { return 2.0 * (facts.hosts - 1) / facts.hosts * facts.parameters; }

// Whether the exchange hides behind the computing. The round trips never do.
bool is_hidden(const LinkFacts& facts, double bytes_a_value, double batch_factor) {
  const double computing = facts.update_seconds * batch_factor;
  return values_sent(facts) * bytes_a_value / facts.link.bytes_a_second < 0.4 * computing &&
         1.5 * facts.link.round_trip < 0.05 * computing;
}

std::optional<LinkPlan> synchronous_plan(const Settings& settings, const LinkFacts& facts) {
  constexpr double larger = 1.5;  // a batch of that size learns almost as much from each token
  if (is_hidden(facts, facts.wire_bytes, 1)) return LinkPlan{.reason = "training is synchronous"};
  const bool rounds = !settings.wire;
  const double bytes = rounds ? 1.03 : facts.wire_bytes;
  if (is_hidden(facts, bytes, 1))
    return LinkPlan{.rounds_to_int8 = rounds, .reason = "training is synchronous, in int8"};
  if (!facts.may_grow_batch || !is_hidden(facts, bytes, larger)) return std::nullopt;
  return LinkPlan{
      .rounds_to_int8 = rounds, .batch_factor = larger, .reason = "training is synchronous, with a larger batch"};
}

// A turn is long enough for its round trips not to count, and short enough not to delay the end.
LinkPlan local_plan(const Settings& settings, const LinkFacts& facts) {
  const double trips = (facts.hosts > 2 ? 2 : 1) * facts.link.round_trip;
  const double sending = values_sent(facts) * code_bytes_a_value / facts.link.bytes_a_second;
  const int parts = std::clamp(static_cast<int>(sending / std::max(1.0, 10 * trips)), least_parts, 4096);
  const double turn = sending / parts + trips, cycle = parts * std::max(turn, facts.update_seconds);
  return {.parts = parts,
          .updates_a_turn = settings.max_seconds ? 1 : std::llround(std::ceil(1.3 * turn / facts.update_seconds)),
          .waits = !settings.max_seconds,
          .cycle_updates = cycle / facts.update_seconds,
          .reason = fmt::format("the hosts take local steps, and merge each weight about every {}",
                                format_count(std::llround(cycle / facts.update_seconds), "update"))};
}

}  // namespace

// It falls to a half at about 60 updates.
double worth_of_further_teams(const LinkPlan& plan) { return 1 / (1 + plan.cycle_updates / 60); }

double rate_factor_for(const LinkPlan& plan, int teams) {
  return std::min(1 + std::log2(teams) / std::sqrt(std::max<double>(plan.cycle_updates, least_parts)), 2.0);
}

LinkPlan given_plan(const Settings& settings, int teams) {
  const int64_t steps = teams > 1 ? settings.local_steps.value_or(0) : 0;
  if (steps == 0) return {.balances = settings.balance};
  // The parts should divide the steps, or those are rounded up.
  int parts = static_cast<int>(std::min<int64_t>(steps, least_parts));
  while (steps % parts != 0 && parts < 64) ++parts;
  if (steps % parts != 0) parts = least_parts;
  return {.parts = parts,
          .updates_a_turn = divide_up(steps, parts),
          .waits = !settings.max_seconds,
          .cycle_updates = static_cast<double>(steps),
          .balances = settings.balance};
}

LinkPlan plan_for_link(const Settings& settings, const LinkFacts& facts) {
  const std::optional<LinkPlan> synchronous =
      facts.may_be_synchronous ? synchronous_plan(settings, facts) : std::nullopt;
  LinkPlan plan = synchronous ? *synchronous : local_plan(settings, facts);
  plan.balances = synchronous || settings.balance;
  plan.link = facts.link;
  plan.reason = fmt::format(
      "the link carries {} Mbit/s with a round trip of {} ms: an update's {} take {:.1f} times as long as "
      "computing it, so {}",
      shown(facts.link.bytes_a_second * 8e-6), shown(facts.link.round_trip * 1e3),
      format_bytes(std::llround(values_sent(facts) * facts.wire_bytes)),
      (values_sent(facts) * facts.wire_bytes / facts.link.bytes_a_second + 1.5 * facts.link.round_trip) /
          facts.update_seconds,
      plan.reason);
  return plan;
}

}  // namespace nmt::train
