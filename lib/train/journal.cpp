#include "train/journal.h"

#include "base/message.h"
#include "base/version.h"

namespace nmt {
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

void print_banner(const Job& job, const Placement& placement, const ParameterLayout& layout) {
  const Settings& settings = job.settings;
  for (size_t rank = 0; rank < placement.ranks.size(); ++rank) {
    const RankPlace& place = placement.ranks[rank];
    note("rank {} on {}: {}, {} on cores {}, {}", rank, place.host, place.device, format_count(place.threads, "thread"),
         place.cores, name_of(placement.precision));
  }
  note("model: {}: {}", describe(settings.model), format_count(layout.parameter_count(), "parameter"));
  note("data: {} and {} an epoch", format_count(std::llround(job.corpus.pairs), "pair"),
       format_count(std::llround(job.corpus.target_tokens), "target token"));
  const double factor = rate_factor(settings);
  if (settings.scale_lr)
    note("--scale-lr chose a peak rate of {:.3g}, {:.2f} times {:g}", settings.schedule.peak * factor, factor,
         settings.schedule.peak);
  note("recipe: {} an update, in passes of up to {}; rate {:.3g}, {}, warm-up {}; dropout {}; until {}",
       format_count(settings.batch_tokens, "token"), format_count(settings.micro_tokens),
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
  for (const ValidationSet& set : job.valid) {
    if (set.batch.skipped > 0)
      warn("{}: {} over --max-length will not be validated", set.name, format_count(set.batch.skipped, "pair"));
  }
  if (job.origin == Job::Origin::resumed)
    note("resuming from {} at update {}", job.origin_path, format_count(job.state.update()));
  if (job.origin == Job::Origin::fine_tuned) note("starting from the weights of {}", job.origin_path);
}

Record describe_folder(const WeightedFolder& data) {
  const Manifest& manifest = data.folder.manifest();
  const auto count = [](uint64_t value) { return static_cast<int64_t>(value); };
  return Record()
      .add("path", data.folder.path())
      .add("repeats", data.repeats)
      .add("pairs", count(manifest.pairs))
      .add("source_tokens", count(manifest.source.tokens))
      .add("target_tokens", count(manifest.target.tokens))
      .add("text_bytes", count(manifest.source.text_bytes + manifest.target.text_bytes));
}

double busy_seconds(const Effort& effort) { return effort.compute + effort.data + effort.saving; }

}  // namespace

Journal::Journal(const Job& job, const Placement& placement, const ParameterLayout& layout,
                 const std::vector<int64_t>& optimizer_bytes)
    : log_(join_path(job.settings.run, "log.jsonl"), job.state.log_bytes), ranks_(placement.ranks.size()) {
  print_banner(job, placement, layout);
  std::vector<Record> ranks, data;
  for (size_t rank = 0; rank < placement.ranks.size(); ++rank) {
    const RankPlace& place = placement.ranks[rank];
    ranks.push_back(Record()
                        .add("host", place.host)
                        .add("device", place.device)
                        .add("threads", int64_t{place.threads})
                        .add("optimizer_bytes", optimizer_bytes[rank]));
  }
  data.reserve(job.data.size());
  for (const WeightedFolder& folder : job.data) data.push_back(describe_folder(folder));
  log_.write("start", Record()
                          .add("format_version", int64_t{run_log_format_version})
                          .add("version", version())
                          .add("from_update", job.state.update())
                          .add("parameters", layout.parameter_count())
                          .add("precision", name_of(placement.precision))
                          .add("wire", name_of(placement.wire))
                          .add("ranks", ranks)
                          .add("data", data)
                          .add("settings", job.fields));
}

void Journal::add(const Round& round, const Outcome& outcome, double seconds) {
  Round& sum = totals_.rounds;
  sum.updates += round.updates;
  sum.skipped_updates += round.skipped_updates;
  sum.source_tokens += round.source_tokens;
  sum.target_tokens += round.target_tokens;
  sum.pairs += round.pairs;
  sum.skipped_pairs += round.skipped_pairs;
  sum.rate = round.rate;
  sum.dropout = round.dropout;
  sum.end = round.end;
  totals_.seconds += seconds;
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
  std::vector<Record> ranks;
  double exposed = 0, waiting = 0;
  for (RankTotals& rank : ranks_) {
    const Effort& effort = rank.effort;
    ranks.push_back(Record()
                        .add("compute_seconds", effort.compute)
                        .add("communication_seconds", effort.held - rank.waiting)
                        .add("waiting_seconds", rank.waiting)
                        .add("data_seconds", effort.data)
                        .add("saving_seconds", effort.saving)
                        .add("bytes_sent", static_cast<int64_t>(effort.bytes))
                        .add("network_bytes_sent", static_cast<int64_t>(effort.network_bytes)));
    exposed += effort.held - rank.waiting;
    waiting += rank.waiting;
    rank = {};
  }
  const double loss = totals_.loss / totals_.loss_tokens;
  const auto update = static_cast<int64_t>(sum.end.updates);
  log_.write("train", Record()
                          .add("update", update)
                          .add("epoch", sum.end.epochs)
                          .add("loss", loss)
                          .add("nll", totals_.nll / totals_.loss_tokens)
                          .add("lr", sum.rate)
                          .add("grad_norm", totals_.norm / totals_.norms)
                          .add("loss_scale", totals_.loss_scale)
                          .add("tokens", sum.target_tokens)
                          .add("seconds", totals_.seconds)
                          .add("updates", sum.updates)
                          .add("skipped_updates", sum.skipped_updates)
                          .add("source_tokens", sum.source_tokens)
                          .add("pairs", sum.pairs)
                          .add("skipped_pairs", sum.skipped_pairs)
                          .add("dropout", sum.dropout)
                          .add("ranks", ranks));

  std::string line =
      fmt::format("update {} | epoch {:.2f} | loss {:.3f} | lr {:.2e} | {} tokens/s | {} left", update, sum.end.epochs,
                  loss, sum.rate, format_count(std::llround(static_cast<double>(sum.target_tokens) / totals_.seconds)),
                  format_duration(seconds_left));
  const double percent = 100 / (totals_.seconds * static_cast<double>(ranks_.size()));
  if (ranks_.size() > 1)
    line += fmt::format(" | network {:.0f}%, slower ranks {:.0f}%", exposed * percent, waiting * percent);
  if (sum.skipped_updates > 0)
    line += fmt::format(" | {} skipped, loss scale {:g}", sum.skipped_updates, totals_.loss_scale);
  print_status(line);
  totals_ = {};
}

void Journal::validated(int64_t update, const std::string& set, const Losses& losses, std::optional<double> bleu,
                        bool best) {
  Record record;
  record.add("update", update)
      .add("set", set)
      .add("loss", losses.loss)
      .add("nll", losses.nll)
      .add("perplexity", std::exp(losses.nll));
  if (bleu) record.add("bleu", *bleu);
  log_.write("valid", record);
  note("valid {} at update {}: loss {:.3f}, perplexity {:.4g}{}{}", set, update, losses.loss, std::exp(losses.nll),
       bleu ? fmt::format(", BLEU {:.2f}", *bleu) : "", best ? " (best)" : "");
}

void Journal::ended(const RunState& state, std::string_view reason, const std::vector<JobTraffic>& traffic) {
  std::vector<Record> ranks;
  ranks.reserve(traffic.size());
  for (const JobTraffic& sent : traffic) {
    Record& record = ranks.emplace_back();
    for (const auto& [name, part] :
         {std::pair("update", sent.updates), {"checkpoint", sent.checkpoints}, {"startup", sent.other}}) {
      record.add(fmt::format("{}_bytes", name), part.bytes)
          .add(fmt::format("{}_network_bytes", name), part.network_bytes);
    }
  }
  log_.write("end", Record()
                        .add("last_update", state.update())
                        .add("reason", reason)
                        .add("run_seconds", state.moment.seconds)
                        .add("run_tokens", state.tokens)
                        .add("ranks", ranks));
  log_.sync();
  if (state.skipped_pairs > 0)
    warn("skipped {} over --max-length, counting each epoch", format_count(state.skipped_pairs, "pair"));
}

}  // namespace nmt
