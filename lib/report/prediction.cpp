// The question of how step time would change with the network, the ranks and the batch.
#include <fmt/core.h>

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

// A row for each shape, and a column for each link.
Table predicted_steps(const std::string& title, const StepModel& model, const std::vector<ClusterShape>& shapes,
                      const std::vector<double>& links) {
  Table table{title, {{"ranks", "hosts", "batch"}}};
  for (const double link : links) table.rows[0].push_back(show_scaled(link, "bit/s"));
  for (ClusterShape shape : shapes) {
    std::vector<std::string>& row = table.rows.emplace_back();
    row = {show_count(shape.ranks), show_count(model.hosts(shape.ranks)), show_count(shape.batch_tokens)};
    for (const double link : links) {
      shape.link_bits = link;
      row.push_back(show_step(model.step_seconds(shape)));
    }
  }
  return table;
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
  const double own_ranks = model.measured().ranks, own_batch = std::round(model.measured().batch_tokens);
  const auto links = in_order(request.link_bits.empty() ? std::vector{1e8, 1e9, 1e10, 1e11} : request.link_bits);
  const auto ranks =
      in_order(request.ranks.empty() ? std::vector<double>{own_ranks, 2, 4, 8, 16, 32, 64, 128} : request.ranks);
  // The job's own number of hosts, or else two.
  const double networked = job.hosts() > 1 ? own_ranks : 2 * own_ranks;

  std::vector<std::pair<std::string, std::vector<ClusterShape>>> groups;
  const auto add_group = [&](const char* title, const std::vector<double>& counts, const auto& batches_for) {
    groups.emplace_back(title, std::vector<ClusterShape>());
    for (const double count : counts) {
      for (const double batch : batches_for(count)) groups.back().second.push_back({count, batch, unknown});
    }
  };
  if (request.batch_tokens.empty()) {
    add_group("Predicted step time, with the same batch", ranks, [&](double) { return std::vector{own_batch}; });
    add_group("Predicted step time, with the same tokens a rank", ranks,
              [&](double count) { return std::vector{std::round(own_batch * count / own_ranks)}; });
    add_group("Predicted step time, with other batches", {networked}, [&](double) {
      return std::vector{std::ceil(own_batch / 4), own_batch, 4 * own_batch, 16 * own_batch};
    });
  } else {
    add_group("Predicted step time", ranks, [&](double) { return in_order(request.batch_tokens); });
  }
  std::vector<std::pair<double, double>> listed;
  std::vector<telemetry::Record> steps;
  for (const auto& [title, shapes] : groups) {
    answer.tables.push_back(predicted_steps(title, model, shapes, links));
    for (const ClusterShape& shape : shapes) {
      if (std::count(listed.begin(), listed.end(), std::pair(shape.ranks, shape.batch_tokens)) > 0) continue;
      listed.emplace_back(shape.ranks, shape.batch_tokens);
      for (const double link : links) {
        const double seconds = model.step_seconds({shape.ranks, shape.batch_tokens, link});
        steps.push_back(telemetry::Record()
                            .add("ranks", shape.ranks)
                            .add("hosts", model.hosts(shape.ranks))
                            .add("batch_tokens", shape.batch_tokens)
                            .add("link_bits_per_second", link)
                            .add("step_seconds", seconds)
                            .add("tokens_per_second", shape.batch_tokens / seconds));
      }
    }
  }

  const double implied =
      job.hosts() > 1 && shares.network > 0.15 ? model.link_bits_for(job.timing.seconds / job.timing.updates) : unknown;
  answer.brief = fmt::format("{} at 1 Gbit/s, {} ranks", show_step(model.step_seconds({networked, own_batch, 1e9})),
                             show_count(networked));
  answer.text = fmt::format(
      "This is a prediction, not a measurement. It assumes hosts like this run's, with {} each, whose compute time is "
      "proportional to their tokens. It ignores latency, and that small micro-batches are less efficient, so it is "
      "too optimistic for many ranks with a small batch.",
      show_count(std::ceil(own_ranks / job.hosts()), "rank"));
  if (implied > 0)
    answer.text += fmt::format(" This run's step time suggests links of {}.", show_scaled(implied, "bit/s"));
  if (job.timing.updates < 10)
    answer.caveat = fmt::format("It rests on only {}.", show_count(job.timing.updates, "update"));
  answer.figures.add("implied_link_bits_per_second", implied).add("steps", steps);
  return answer;
}

}  // namespace nmt::report
