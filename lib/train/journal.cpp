#include "train/journal.h"

#include <set>

#include "base/message.h"
#include "base/version.h"
#include "convert/export.h"
#include "train/gradient_noise.h"

namespace nmt::train {
namespace {

std::string describe_limits(const Settings& settings) {
  std::vector<std::string> limits;
  if (settings.limits.updates > 0) limits.push_back(format_count(std::llround(settings.limits.updates), "update"));
  if (settings.limits.epochs > 0)
    limits.push_back(fmt::format("{:g} epoch{}", settings.limits.epochs, settings.limits.epochs == 1 ? "" : "s"));
  if (settings.limits.seconds > 0) limits.push_back(format_duration(settings.limits.seconds));
  if (settings.patience > 0) limits.push_back(format_count(settings.patience, "validation") + " with no new best");
  return join_list(limits, " or ");
}

void print_banner(const Job& job, const Placement& placement, const model::ParameterLayout& layout) {
  const Settings& settings = job.settings;
  for (size_t rank = 0; rank < placement.ranks.size(); ++rank) {
    const RankPlace& place = placement.ranks[rank];
    note("rank {} on {}: {}, {} on cores {}, {}", rank, place.host, place.device, format_count(place.threads, "thread"),
         place.cores, place.precision);
  }
  note("model: {}: {}", model::describe(settings.model), format_count(layout.parameter_count(), "parameter"));
  note("data: {} and {} an epoch", format_count(std::llround(job.corpus.pairs), "pair"),
       format_count(std::llround(job.corpus.target_tokens), "target token"));
  const double factor = rate_factor(settings);
  if (settings.scale_lr)
    note("--scale-lr chose a peak rate of {:.3g}, {:.2f} times {:g}", settings.schedule.peak * factor, factor,
         settings.schedule.peak);
  note("recipe: {} an update, in passes of up to {}; {}, rate {:.3g}, {}, warm-up {}; dropout {}; until {}",
       format_count(settings.batch_tokens, "token"), format_count(settings.micro_tokens), settings.optimizer,
       settings.schedule.peak * factor, settings.schedule.kind, job.fields.at("warmup"), job.fields.at("dropout"),
       describe_limits(settings));
  if (placement.ranks.size() > 1) {
    note("ranks exchange {} {}", name_of(placement.wire),
         settings.local_steps > 0 ? "changes every " + format_count(settings.local_steps, "update")
         : settings.no_overlap    ? "gradients between the passes"
                                  : "gradients behind the passes");
  }
  if (job.lexicon && !job.lexicon->has_tokenizer())
    note("the shards have no tokenizer, so the model will translate tokens; -m BPE attaches one");
  if (const std::string obstacle = job.lexicon ? convert::export_obstacle(settings.model, *job.lexicon) : "";
      !obstacle.empty())
    note("this model cannot be exported: {}", obstacle);
  for (const ValidationSet& set : job.valid) {
    if (set.batch.skipped > 0)
      warn("{}: {} over --max-length will not be validated", set.name, format_count(set.batch.skipped, "pair"));
  }
  if (job.origin == Job::Origin::resumed)
    note("resuming from {} at update {}", job.origin_path, format_count(job.state.update()));
  if (job.origin == Job::Origin::fine_tuned) note("starting from the weights of {}", job.origin_path);
}

telemetry::Record describe_folder(const corpus::WeightedFolder& data) {
  const corpus::Manifest& manifest = data.folder.manifest();
  const auto count = [](uint64_t value) { return static_cast<int64_t>(value); };
  return telemetry::Record()
      .add("path", data.folder.path())
      .add("repeats", data.repeats)
      .add("pairs", count(manifest.pairs))
      .add("source_tokens", count(manifest.source.tokens))
      .add("target_tokens", count(manifest.target.tokens))
      .add("text_bytes", count(manifest.source.text_bytes + manifest.target.text_bytes));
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

Journal::Journal(const Job& job, const Placement& placement, const model::ParameterLayout& layout,
                 const std::vector<RankFacts>& facts, const corpus::Batch& first_batch)
    : log_(join_path(job.settings.run, "log.jsonl"), job.state.log_bytes),
      events_(job.settings.run, job.state.update()),
      ranks_(placement.ranks.size()) {
  print_banner(job, placement, layout);
  std::vector<telemetry::Record> ranks, data;
  for (size_t rank = 0; rank < placement.ranks.size(); ++rank) {
    const RankPlace& place = placement.ranks[rank];
    ranks.push_back(telemetry::Record()
                        .add("host", place.host)
                        .add("device", place.device)
                        .add("threads", int64_t{place.threads})
                        .add("optimizer_bytes", facts[rank].optimizer_bytes)
                        .add("peak_flops", facts[rank].peak_flops));
  }
  data.reserve(job.data.size());
  for (const corpus::WeightedFolder& folder : job.data) data.push_back(describe_folder(folder));
  log_.write("start", telemetry::Record()
                          .add("format_version", int64_t{telemetry::run_log_format_version})
                          .add("version", version())
                          .add("from_update", job.state.update())
                          .add("parameters", layout.parameter_count())
                          .add("vocabulary", layout.input_embedding().rows)
                          .add("embedding_parameters", layout.input_embedding().size())
                          .add("batch_vocabulary", std::ssize(std::set(first_batch.ids.begin(), first_batch.ids.end())))
                          .add("precision", name_of(precision_of(placement.device->traits(), placement.precision)))
                          .add("wire", name_of(placement.wire))
                          .add("ranks", ranks)
                          .add("data", data)
                          .add("settings", job.fields));
}

void Journal::sync() {
  log_.sync();
  events_.sync();
}

void Journal::add(const Round& round, const Outcome& outcome, double seconds) {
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
    for (const auto part : Effort::parts()) {
      ranks_[rank].effort.*part += effort.*part;
    }
    ranks_[rank].waiting += std::min(effort.held, busiest - busy_seconds(effort));
  }
}

void Journal::flush(double seconds_left) {
  const Round& sum = totals_.rounds;
  if (sum.updates == 0) return;
  const ScopedTimer timer(logging_seconds_);
  std::vector<telemetry::Record> ranks;
  double exposed = 0, waiting = 0;
  for (RankTotals& rank : ranks_) {
    const Effort& effort = rank.effort;
    ranks.push_back(telemetry::Record()
                        .add("compute_seconds", effort.compute)
                        .add("communication_seconds", effort.held - rank.waiting)
                        .add("waiting_seconds", rank.waiting)
                        .add("data_seconds", effort.data)
                        .add("saving_seconds", effort.saving)
                        .add("bytes_sent", static_cast<int64_t>(effort.bytes))
                        .add("network_bytes_sent", static_cast<int64_t>(effort.network_bytes))
                        .add("flops", effort.flops)
                        .add("cpu_seconds", effort.cpu));
    exposed += effort.held - rank.waiting;
    waiting += rank.waiting;
    rank = {};
  }
  const double loss = totals_.loss / totals_.loss_tokens;
  const auto update = static_cast<int64_t>(sum.end.updates);
  const double nll = totals_.nll / totals_.loss_tokens, norm = totals_.norm / totals_.norms;
  const double speed = static_cast<double>(sum.target_tokens) / totals_.seconds;
  telemetry::Record occasional;
  if (sum.updates > 1) occasional.add("step_seconds", quantiles(totals_.step_seconds));
  if (const double samples = totals_.noise_samples; samples > 0) {
    const double signal = totals_.signal / samples;
    occasional.add("noise_samples", samples)
        .add("noise_variance", totals_.variance / samples)
        .add("noise_signal", signal)
        .add("noise_signal_deviation", std::sqrt(std::max(totals_.signal_squares / samples - signal * signal, 0.0)));
  }
  log_.write("train", telemetry::Record()
                          .add("update", update)
                          .add("epoch", sum.end.epochs)
                          .add("loss", loss)
                          .add("nll", nll)
                          .add("lr", sum.rate)
                          .add("grad_norm", norm)
                          .add("loss_scale", totals_.loss_scale)
                          .add("tokens", sum.target_tokens)
                          .add("seconds", totals_.seconds)
                          .add("updates", sum.updates)
                          .add("skipped_updates", sum.skipped_updates)
                          .add("source_tokens", sum.source_tokens)
                          .add("pairs", sum.pairs)
                          .add("skipped_pairs", sum.skipped_pairs)
                          .add("dropout", sum.dropout)
                          .add("run_seconds", sum.end.seconds)
                          .merge(occasional)
                          .add("ranks", ranks));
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
    line += fmt::format(" | network {:.0f}%, slower ranks {:.0f}%", exposed * percent, waiting * percent);
  if (sum.skipped_updates > 0)
    line += fmt::format(" | {} skipped, loss scale {:g}", sum.skipped_updates, totals_.loss_scale);
  print_status(line);
  totals_ = {};
}

void Journal::validated(int64_t update, const Validation& result) {
  const ScopedTimer timer(logging_seconds_);
  const Losses& losses = result.losses;
  telemetry::Scalars scalars{{"loss", losses.loss}, {"nll", losses.nll}, {"perplexity", std::exp(losses.nll)}};
  if (result.bleu) scalars.emplace_back("bleu", *result.bleu);
  if (result.on_training_sample) {
    scalars.emplace_back("train_loss", result.on_training_sample->loss);
    scalars.emplace_back("train_nll", result.on_training_sample->nll);
  }
  telemetry::Record record;
  record.add("update", update).add("set", result.set);
  for (auto& [name, value] : scalars) {
    record.add(name, value);
    name = fmt::format("{}/{}", result.number == 0 ? "valid" : fmt::format("valid{}", result.number + 1), name);
  }
  log_.write("valid", record);
  events_.write(update, scalars);
  note("valid {} at update {}: loss {:.3f}, perplexity {:.4g}{}{}", result.set, update, losses.loss,
       std::exp(losses.nll), result.bleu ? fmt::format(", BLEU {:.2f}", *result.bleu) : "",
       result.best ? " (best)" : "");
}

void Journal::traced(const TraceSummary& summary) {
  const auto updates = static_cast<double>(summary.range.last - summary.range.first + 1);
  double total = 0;
  for (const OpTime& op : summary.ops) total += op.seconds;
  note("traced updates {} to {}{}; an update on a mean rank took:", summary.range.first, summary.range.last,
       summary.path.empty() ? "" : " into " + summary.path);
  print_status(fmt::format("  {:<24} {:>8} {:>10} {:>6} {:>9}", "op", "calls", "ms", "share", "GFLOP/s"));
  std::vector<telemetry::Record> ops;
  for (const OpTime& op : summary.ops) {
    ops.push_back(telemetry::Record()
                      .add("name", op.name)
                      .add("calls", op.calls)
                      .add("seconds", op.seconds)
                      .add("flops", op.flops));
    print_status(fmt::format("  {:<24} {:>8.1f} {:>10.3f} {:>5.1f}%{}", op.name, op.calls / updates,
                             1e3 * op.seconds / updates, 100 * op.seconds / total,
                             op.flops > 0 ? fmt::format(" {:>9.1f}", op.flops / op.seconds / 1e9) : ""));
  }
  log_.write("trace", telemetry::Record()
                          .add("first_update", summary.range.first)
                          .add("last_update", summary.range.last)
                          .add("ops", ops));
}

void Journal::ended(const RunState& state, std::string_view reason, const std::vector<JobTraffic>& traffic) {
  std::vector<telemetry::Record> ranks;
  ranks.reserve(traffic.size());
  for (const JobTraffic& sent : traffic) {
    telemetry::Record& record = ranks.emplace_back();
    for (const auto& [name, part] :
         {std::pair("update", sent.updates), {"checkpoint", sent.checkpoints}, {"startup", sent.other}}) {
      record.add(fmt::format("{}_bytes", name), part.bytes)
          .add(fmt::format("{}_network_bytes", name), part.network_bytes);
    }
  }
  log_.write("end", telemetry::Record()
                        .add("last_update", state.update())
                        .add("reason", reason)
                        .add("run_seconds", state.moment.seconds)
                        .add("run_tokens", state.tokens)
                        .add("logging_seconds", logging_seconds_)
                        .add("ranks", ranks));
  sync();
  if (state.skipped_pairs > 0)
    warn("skipped {} over --max-length, counting each epoch", format_count(state.skipped_pairs, "pair"));
}

}  // namespace nmt::train
