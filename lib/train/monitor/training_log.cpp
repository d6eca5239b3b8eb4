#include "train/monitor/training_log.h"

#include <nlohmann/json.hpp>

#include "base/diagnostics.h"
#include "train/monitor/gradient_noise.h"

namespace nmt::train {
namespace {

using telemetry::Record;

std::string log_path(const RunSetup& setup) { return join_path(setup.settings->run, telemetry::run_log_name); }

Record end_record(const RunState& state, Stop stop, double logging_seconds, const std::vector<JobTraffic>& traffic) {
  Record ranks = Record::array();
  for (const JobTraffic& sent : traffic) {
    Record& record = ranks.emplace_back();
    for (const auto& [name, part] :
         {std::pair("update", sent.updates), {"checkpoint", sent.checkpoints}, {"startup", sent.other}}) {
      record[fmt::format("{}_bytes", name)] = part.bytes;
      record[fmt::format("{}_network_bytes", name)] = part.network_bytes;
      record[fmt::format("{}_messages", name)] = part.messages;
    }
  }
  return {{"last_update", state.update()},         {"reason", name_of(stop)},
          {"run_seconds", state.progress.seconds}, {"run_tokens", state.tokens},
          {"logging_seconds", logging_seconds},    {"ranks", ranks}};
}

double busy_seconds(const Effort& effort) { return effort.compute + effort.data + effort.saving; }

// All the values, or the middles of so many equal parts of them, in rising order.
std::vector<double> quantiles(std::vector<double> values) {
  constexpr size_t most = 50;
  std::sort(values.begin(), values.end());
  std::vector<double> chosen(std::min(values.size(), most));
  for (size_t i = 0; i < chosen.size(); ++i)
    chosen[i] = std::round(values[(2 * i + 1) * values.size() / (2 * chosen.size())] * 1e6) / 1e6;
  return chosen;
}

}  // namespace

TrainingLog::TrainingLog(const RunSetup& setup, int ranks)
    : log_(log_path(setup), setup.state.log_bytes), events_(setup.settings->run, setup.state.update()), ranks_(ranks) {}

bool TrainingLog::end_if_open(const RunSetup& setup, Stop stop) {
  const std::string path = log_path(setup);
  if (!telemetry::RunLog::is_open_ended(path, setup.state.log_bytes)) return false;
  telemetry::RunLog log(path, setup.state.log_bytes);
  log.write("end", end_record(setup.state, stop, NAN, {}));
  log.sync();
  return true;
}

void TrainingLog::sync() {
  log_.sync();
  events_.sync();
}

void TrainingLog::add(const Round& round, const Outcome& outcome, double seconds) {
  const ScopedTimer timer(logging_seconds_);
  totals_.rounds.add(round);
  totals_.seconds += seconds;
  totals_.step_seconds.push_back(seconds / static_cast<double>(round.updates));
  totals_.loss_scale = outcome.state.loss_scale;
  if (std::isfinite(outcome.loss)) {
    totals_.loss += outcome.loss;
    totals_.nll += outcome.nll;
    totals_.loss_tokens += static_cast<double>(round.target_tokens);
  }
  if (outcome.state.skip == 0) {
    totals_.norm += outcome.state.gradient_norm;
    ++totals_.norms;
  }
  if (const std::optional<NoiseSample> noise = noise_sample(outcome, round.target_tokens)) {
    ++totals_.noise_samples;
    totals_.variance += noise->variance;
    totals_.signal += noise->signal;
    totals_.signal_squares += noise->signal * noise->signal;
  }

  // A rank is held both by the network and by ranks that are not ready. The second lasts until the busiest is.
  double busiest = 0;
  for (const RankReport& report : outcome.reports) busiest = std::max(busiest, busy_seconds(report.host.effort));
  for (size_t rank = 0; rank < ranks_.size(); ++rank) {
    const Effort& effort = outcome.reports[rank].host.effort;
    for (const auto part : Effort::parts()) ranks_[rank].effort.*part += effort.*part;
    ranks_[rank].peak_memory = outcome.reports[rank].host.peak_memory;
    ranks_[rank].waiting += std::min(effort.held, busiest - busy_seconds(effort));
  }
}

void TrainingLog::flush(double seconds_left) {
  const Round& sum = totals_.rounds;
  if (sum.updates == 0) return;
  const ScopedTimer timer(logging_seconds_);
  Record ranks;
  double exposed = 0, waiting = 0;
  for (RankTotals& rank : ranks_) {
    const Effort& effort = rank.effort;
    ranks.push_back({{"compute_seconds", effort.compute},
                     {"communication_seconds", effort.held - rank.waiting},
                     {"waiting_seconds", rank.waiting},
                     {"data_seconds", effort.data},
                     {"saving_seconds", effort.saving},
                     {"bytes_sent", static_cast<int64_t>(effort.bytes)},
                     {"network_bytes_sent", static_cast<int64_t>(effort.network_bytes)},
                     {"flops", effort.flops},
                     {"cpu_seconds", effort.cpu},
                     {"peak_memory_bytes", rank.peak_memory}});
    exposed += effort.held - rank.waiting;
    waiting += rank.waiting;
    rank = {};
  }
  const double loss = totals_.loss / totals_.loss_tokens;
  const auto update = static_cast<int64_t>(sum.end.updates);
  const double nll = totals_.nll / totals_.loss_tokens, norm = totals_.norm / totals_.norms;
  const double speed = static_cast<double>(sum.target_tokens) / totals_.seconds;
  Record record{{"update", update},
                {"epoch", sum.end.epochs},
                {"loss", loss},
                {"nll", nll},
                {"lr", sum.rate},
                {"grad_norm", norm},
                {"loss_scale", totals_.loss_scale},
                {"tokens", sum.target_tokens},
                {"seconds", totals_.seconds},
                {"updates", sum.updates},
                {"skipped_updates", sum.skipped_updates},
                {"source_tokens", sum.source_tokens},
                {"pairs", sum.pairs},
                {"skipped_pairs", sum.skipped_pairs},
                {"dropout", sum.dropout},
                {"run_seconds", sum.end.seconds}};
  if (sum.updates > 1) record["step_seconds"] = quantiles(totals_.step_seconds);
  if (const double samples = totals_.noise_samples; samples > 0) {
    const double signal = totals_.signal / samples, spread = totals_.signal_squares / samples - signal * signal;
    record.update({{"noise_samples", samples},
                   {"noise_variance", totals_.variance / samples},
                   {"noise_signal", signal},
                   {"noise_signal_deviation", std::sqrt(std::max(spread, 0.0))}});
  }
  record["ranks"] = ranks;
  log_.write("train", record);
  events_.write(update, {{"train/loss", loss},
                         {"train/nll", nll},
                         {"train/lr", sum.rate},
                         {"train/grad_norm", norm},
                         {"train/loss_scale", totals_.loss_scale},
                         {"train/dropout", sum.dropout},
                         {"train/epoch", sum.end.epochs},
                         {"train/tokens_per_second", speed}});

  std::string line =
      fmt::format("update {} | epoch {:.2f} | loss {:.3f} | lr {:.2e} | {} tokens/s | {} left", update, sum.end.epochs,
                  loss, sum.rate, format_count(std::llround(speed)), format_duration(seconds_left));
  const double percent = 100 / (totals_.seconds * static_cast<double>(ranks_.size()));
  if (ranks_.size() > 1)
    line +=
        fmt::format(" | network {:.0f}%, slower ranks {:.0f}%", std::min(exposed * percent, 100.0), waiting * percent);
  if (sum.skipped_updates > 0)
    line += fmt::format(" | {} skipped, loss scale {:g}", sum.skipped_updates, totals_.loss_scale);
  report_status(line);
  totals_ = {};
}

void TrainingLog::validated(int64_t update, const Validation& result) {
  const ScopedTimer timer(logging_seconds_);
  log_validation(update, result, log_, events_);
}

void TrainingLog::traced(const TraceSummary& summary) {
  const auto updates = static_cast<double>(summary.range.last - summary.range.first + 1);
  double total = 0;
  for (const OpTime& op : summary.ops) total += op.seconds;
  note("traced updates {} to {}{}; an update on a mean rank took:", summary.range.first, summary.range.last,
       summary.path.empty() ? "" : " into " + summary.path);
  report_status(fmt::format("  {:<24} {:>8} {:>10} {:>6} {:>9}", "op", "calls", "ms", "share", "GFLOP/s"));
  Record ops = Record::array();
  for (const OpTime& op : summary.ops) {
    ops.push_back({{"name", op.name}, {"calls", op.calls}, {"seconds", op.seconds}, {"flops", op.flops}});
    report_status(fmt::format("  {:<24} {:>8.1f} {:>10.3f} {:>5.1f}%{}", op.name, op.calls / updates,
                              1e3 * op.seconds / updates, 100 * op.seconds / total,
                              op.flops > 0 ? fmt::format(" {:>9.1f}", op.flops / op.seconds / 1e9) : ""));
  }
  log_.write("trace", {{"first_update", summary.range.first}, {"last_update", summary.range.last}, {"ops", ops}});
}

void TrainingLog::ended(const RunState& state, Stop stop, const std::vector<JobTraffic>& traffic) {
  log_.write("end", end_record(state, stop, logging_seconds_, traffic));
  sync();
}

}  // namespace nmt::train
