// The question of how step time would change with the network, the ranks and the batch.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "report/questions.h"
#include "report/step_model.h"

namespace nmt::report {
namespace {

std::vector<double> in_order(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

// Every combination of what was asked for. What was not is the run's own, but that hosts are filled as its were.
std::vector<ClusterShape> requested_shapes(const StepModel& model, const PredictionRequest& request) {
  const ClusterShape own = model.measured();
  std::vector<ClusterShape> shapes;
  const auto add = [&](double ranks, double hosts) {
    for (const double batch :
         in_order(request.batch_tokens.empty() ? std::vector{own.batch_tokens} : request.batch_tokens))
      shapes.push_back({ranks, hosts, batch});
  };
  if (request.ranks.empty()) {
    for (const double hosts : in_order(request.hosts)) add(hosts * model.ranks_per_host(), hosts);
  }
  const std::vector<double> usual{own.ranks, 2, 4, 8, 16, 32, 64, 128};
  for (const double ranks : in_order(request.ranks.empty() && request.hosts.empty() ? usual : request.ranks)) {
    if (request.hosts.empty()) add(ranks, model.hosts_for(ranks));
    for (const double hosts : in_order(request.hosts)) {
      if (hosts <= ranks) add(ranks, hosts);
    }
  }
  return shapes;
}

// For scripts, beside the same batch: the same tokens a rank, and other batches on a few hosts.
void add_other_batches(std::vector<ClusterShape>& shapes, const ClusterShape& own, const ClusterShape& networked) {
  const auto add = [&](double ranks, double hosts, double batch) {
    const auto is_same = [&](const ClusterShape& shape) { return shape.ranks == ranks && shape.batch_tokens == batch; };
    if (std::ranges::none_of(shapes, is_same)) shapes.push_back({ranks, hosts, batch});
  };
  for (const ClusterShape& shape : std::vector(shapes))
    add(shape.ranks, shape.hosts, std::round(own.batch_tokens * shape.ranks / own.ranks));
  for (const double factor : {0.25, 1.0, 4.0, 16.0})
    add(networked.ranks, networked.hosts, std::ceil(factor * own.batch_tokens));
}

// Such as "25 ms, merged every 40".
std::string planned_step(const StepModel& model, const ClusterShape& shape, const Network& link) {
  const StepModel planned = model.planned_for(shape, link);
  const double cycle = planned.cycle_updates(shape, link);
  return show_step(planned.step_seconds(shape, link)) + (cycle > 0 ? ", merged every " + show_count(cycle) : "");
}

// A row for each shape, and a column for each link.
Table predicted_steps(const StepModel& model, const std::vector<ClusterShape>& shapes,
                      const std::vector<Network>& links, bool is_planned) {
  Table table{is_planned ? "With --local-steps auto" : "Predicted step time", {{"ranks", "hosts", "batch"}}};
  for (const Network& link : links) table.rows[0].push_back(show_scaled(link.bits_per_second, "bit/s"));
  for (const ClusterShape& shape : shapes) {
    std::vector<std::string>& row = table.rows.emplace_back();
    row = {show_count(shape.ranks), show_count(shape.hosts), show_count(shape.batch_tokens)};
    for (const Network& link : links)
      row.push_back(is_planned ? planned_step(model, shape, link) : show_step(model.step_seconds(shape, link)));
  }
  return table;
}

std::string needed_link(const StepModel& model, const ClusterShape& shape, double round_trip) {
  constexpr double tolerated = 1.1, slowest = 1e3, fastest = 1e12;
  const double best = model.step_seconds(shape, {fastest, 0});
  const std::string lead = fmt::format(
      "On {} with this batch, a step is predicted to take {} at best, and {} at 1 Gbit/s",
      show_count(shape.hosts, "host"), show_step(best), show_step(model.step_seconds(shape, {1e9, round_trip})));
  if (model.step_seconds(shape, {fastest, round_trip}) > tolerated * best)
    return fmt::format("{}; the round trip of {} alone costs over 10%, so only a larger batch helps.", lead,
                       show_step(round_trip));
  if (model.step_seconds(shape, {slowest, round_trip}) <= best)
    return lead + "; no host waits, but on a slower link they merge their changes less often, and learn less.";
  return fmt::format("{}; links of {} or more come within 10% of the best.", lead,
                     show_scaled(model.link_bits_for(shape, round_trip, tolerated * best), "bit/s"));
}

}  // namespace

Answer answer_prediction(const History& run, const PredictionRequest& request) {
  Answer answer{"prediction", "How would step time depend on the network?"};
  const JobHistory& job = run.timed_job();
  const TimeShares shares = time_shares(job.timing);
  if (std::isnan(shares.compute) || !(job.timing.tokens >= job.timing.updates) || !(job.parameters > 0)) {
    answer.text = "It cannot be predicted.";
    answer.caveat = "The log has no timed update, or does not give the model's size.";
    return answer;
  }
  const StepModel model(job);
  const ClusterShape own = model.measured();
  const ClusterShape networked = own.hosts > 1 ? own : ClusterShape{2 * own.ranks, 2, own.batch_tokens};
  const double round_trip = request.round_trip_seconds.value_or(job.round_trip_seconds);
  std::vector<Network> links;
  for (const double bits : in_order(request.link_bits.empty() ? std::vector{1e8, 1e9, 1e10, 1e11} : request.link_bits))
    links.push_back({bits, round_trip});
  std::vector<ClusterShape> shapes = requested_shapes(model, request);

  answer.brief = fmt::format("{} at 1 Gbit/s, {} ranks", show_step(model.step_seconds(networked, {1e9, round_trip})),
                             show_count(networked.ranks));
  answer.text = needed_link(model, networked, round_trip);
  const StepModel planned = model.planned_for(networked, links.front());
  const double cycle = planned.cycle_updates(networked, links.front());
  answer.text += fmt::format(
      " With --local-steps auto, it takes {} at {}, and {}.", show_step(planned.step_seconds(networked, links.front())),
      show_scaled(links.front().bits_per_second, "bit/s"),
      cycle > 0 ? "each weight is merged every " + show_count(cycle, "update") : "training is synchronous");
  if (!request.link_bits.empty() || !request.ranks.empty() || !request.hosts.empty() || !request.batch_tokens.empty()) {
    answer.tables.push_back(predicted_steps(model, shapes, links, /*is_planned=*/false));
    if (std::ranges::max(shapes, {}, &ClusterShape::hosts).hosts > 1)
      answer.tables.push_back(predicted_steps(model, shapes, links, /*is_planned=*/true));
  }
  if (job.timing.updates < 10)
    answer.caveat = fmt::format("It rests on only {}.", show_count(job.timing.updates, "update"));
  if (!request.link_bits.empty() && request.hosts.empty() &&
      std::ranges::max(shapes, {}, &ClusterShape::hosts).hosts == 1)
    answer.text += " The ranks of the table share one host, and so use no link; give --hosts to spread them.";

  if (request.batch_tokens.empty()) add_other_batches(shapes, own, networked);
  telemetry::Record steps = telemetry::Record::array();
  for (const ClusterShape& shape : shapes) {
    for (const Network& link : links) {
      const double seconds = model.step_seconds(shape, link);
      const StepModel chosen = model.planned_for(shape, link);
      steps.push_back({{"ranks", shape.ranks},
                       {"hosts", shape.hosts},
                       {"batch_tokens", shape.batch_tokens},
                       {"link_bits_per_second", link.bits_per_second},
                       {"step_seconds", seconds},
                       {"tokens_per_second", shape.batch_tokens / seconds},
                       {"waiting_seconds", model.waiting_seconds(shape, link)},
                       {"host_bytes", model.host_bytes(shape, link)},
                       {"cycle_updates", model.cycle_updates(shape, link)},
                       {"auto_step_seconds", chosen.step_seconds(shape, link)},
                       {"auto_host_bytes", chosen.host_bytes(shape, link)},
                       {"auto_cycle_updates", chosen.cycle_updates(shape, link)}});
    }
  }
  const double implied = own.hosts > 1 && shares.network > 0.15 && model.waiting_seconds(own, {1e3, 0}) > 0
                             ? model.link_bits_for(own, job.round_trip_seconds, job.timing.seconds / job.timing.updates)
                             : unknown;
  answer.figures.update(
      {{"implied_link_bits_per_second", implied}, {"round_trip_seconds", round_trip}, {"steps", steps}});
  return answer;
}

}  // namespace nmt::report
