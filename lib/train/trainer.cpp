#include "train/trainer.h"

#include <deque>
#include <utility>

#include "base/activity.h"
#include "base/message.h"
#include "checkpoint/run_folder.h"
#include "train/balancer.h"
#include "train/divergence.h"
#include "train/gradient_noise.h"
#include "train/journal.h"
#include "train/metered_device.h"
#include "train/signals.h"
#include "train/time_sheet.h"
#include "train/workspace.h"

namespace nmt::train {
namespace {

enum class Stop : uint8_t { no, limit, patience, stop_after, signal };

// What interrupts the updates.
struct Due {
  bool validation, save;
  Stop stop;
  bool any() const { return validation || save || stop != Stop::no; }
};

Stop end_of_run(const Settings& settings, const RunState& state, const Moment& now) {
  if (settings.patience > 0 && state.stale_validations >= settings.patience) return Stop::patience;
  return reached_limit(settings.limits, now) ? Stop::limit : Stop::no;
}

// Puts a meter between the rank and its device.
MeteredDevice& install_meter(Placement& placement, telemetry::Timeline& timeline) {
  auto meter = std::make_unique<MeteredDevice>(std::move(placement.device), timeline);
  MeteredDevice& installed = *meter;
  placement.device = std::move(meter);
  return installed;
}

// All ranks measure at once, as they will train.
std::vector<double> measure_peaks(comm::Cluster& cluster, const Placement& placement) {
  begin_step("measuring the device");
  double peak = 0;
  cluster.together([&] { peak = measure_gemm_peak(*placement.device, placement.precision); });
  return cluster.all_gather_values(peak);
}

// Every rank runs this loop, and takes each decision from the same facts: the plan of the data, and the reports of
// all ranks, in which rank 0's clock is the time. So they never need to ask each other what to do.
class Trainer {
 public:
  Trainer(comm::Cluster& cluster, Job& job)
      : cluster_(cluster),
        job_(job),
        settings_(job.settings),
        state_(job.state),
        tracer_(cluster, job.settings.trace),
        placement_(place_ranks(cluster, job.settings)),
        peaks_(measure_peaks(cluster, placement_)),
        meter_(install_meter(placement_, tracer_.timeline())),
        work_(cluster, job, placement_, [this] { return report(); }),
        updater_(*work_.updater),
        cost_(pair_cost(settings_.model)),
        rate_factor_(rate_factor(settings_)),
        balancer_(cluster.size()),
        job_start_(state_.moment),
        queued_(state_.moment),
        last_checkpoint_(job.origin == Job::Origin::resumed ? job.origin_path : "") {}

  int run() {
    start();
    Stop stop = Stop::no;
    std::string divergence;
    cluster_.guard([&] {
      try {
        while (stop == Stop::no) stop = train_round();
      } catch (const Diverged& error) {
        divergence = error.what();
      }
      finish(divergence.empty() ? stop : Stop::no);
    });
    cluster_.together([&] {
      if (divergence.empty()) return;
      fail("{}; {}", divergence,
           last_checkpoint_.empty() ? "no checkpoint was saved" : "the last good checkpoint is " + last_checkpoint_);
    });
    return stop >= Stop::stop_after ? paused_status : 0;
  }

 private:
  void start() {
    cluster_.together([&] {
      const corpus::BatchStream::Options options{settings_.batch_tokens, settings_.model.max_length,
                                                 !settings_.no_shuffle, settings_.seed};
      if (!job_.valid.empty()) training_sample_ = load_training_sample(job_.data, options, job_.valid.front());
      stream_.emplace(job_.data, options, state_.position);
      stream_->next(next_);
    });
    cluster_.together([&] {
      if (!job_.store) return;
      const int64_t kept = settings_.keep_last + (job_.valid.empty() ? 0 : settings_.keep_best);
      job_.store->open(job_.fields, work_.transfer->checkpoint_bytes(), kept);
      std::vector<RankFacts> facts(cluster_.size());
      for (int rank = 0; rank < cluster_.size(); ++rank) facts[rank] = {work_.optimizer_bytes(rank), peaks_[rank]};
      journal_.emplace(job_, placement_, work_.model->layout(), facts, next_);
    });
    cluster_.guard([&] { work_.load(job_, next_.ids); });
    first_weights_ = updater_.exchange().traffic();
    sheet_.start(state_.moment.seconds, updater_.exchange());
    absorbed_seconds_ = sheet_.training_seconds();
  }

  Stop train_round() {
    if (tracer_.is_complete()) write_trace();
    const Moment before = now();
    Round& round = pending_.emplace_back();
    while (!queue_update(round)) {
    }
    while (std::ssize(pending_) > updater_.lag()) absorb_outcome();
    work_.transfer->check_save();

    if (!due_since(before).any()) return Stop::no;

    // Settling brings a later time, and so perhaps more that is due.
    settle();
    Due due = due_since(before);
    std::optional<checkpoint::ValidationScore> score;
    if (due.validation) {
      score = validate();
      due.save = enter_ranking(score->merit()) || due.save;
      if (const Stop end = end_of_run(settings_, state_, now()); end != Stop::no) due.stop = end;
    }
    if (due.save || due.stop != Stop::no) save(score);
    return due.stop;
  }

  Due due_since(const Moment& before) const {
    Stop stop = end_of_run(settings_, state_, now());
    if (stop == Stop::no && signal_ != 0) stop = Stop::signal;
    if (stop == Stop::no && settings_.stop_after.has_passed(job_start_, now())) stop = Stop::stop_after;
    return {
        .validation = !job_.valid.empty() && (stop == Stop::limit || settings_.valid_every.ends_between(before, now())),
        .save = settings_.save_every.ends_between(before, now()),
        .stop = stop};
  }

  // Returns whether the update ends its round.
  bool queue_update(Round& round) {
    const auto update = static_cast<int64_t>(queued_.updates) + 1;
    tracer_.begin_update(update);
    const telemetry::ScopedSlice whole(tracer_.timeline(),
                                       {telemetry::Lane::compute, "update", "update", static_cast<double>(update)});
    std::swap(batch_, next_);
    {
      const ScopedTimer timer(sheet_.data);
      const telemetry::ScopedSlice slice(tracer_.timeline(),
                                         {.lane = telemetry::Lane::data, .name = "reading shards", .is_op = true});
      begin_step("reading the shards");
      stream_->next(next_);
    }
    const corpus::PairRange own = corpus::rank_share(batch_.pairs, cost_, balancer_.speeds(), cluster_.rank());
    const model::DropoutRates dropout = dropout_at(settings_, queued_.epochs);
    round.rate = rate_factor_ * settings_.schedule.rate(update, total_updates());
    queued_ = {static_cast<double>(update), 0, batch_.epochs};
    const bool ends_round = settings_.local_steps == 0 || update % settings_.local_steps == 0 ||
                            reached_limit(settings_.limits, queued_) ||
                            (settings_.limits.seconds > 0 && static_cast<double>(update) >= total_updates());
    round.add(batch_);
    round.dropout = dropout.residual;
    round.end = queued_;
    sheet_.cost += own.cost;
    booked_flops_ = meter_.flops();
    updater_.update(
        {.work = {std::span(batch_.pairs).subspan(own.begin, own.end - own.begin), own.begin,
                  mix(settings_.seed, update), dropout, probe_for(update, settings_, cluster_.size(), meter_.traits())},
         .target_tokens = batch_.target_tokens,
         .rate = static_cast<float>(round.rate),
         .next_ids = next_.ids,
         .ends_round = ends_round});
    book_flops();
    return ends_round;
  }

  // Only those of updates count, as only their time does.
  void book_flops() { sheet_.flops += meter_.flops() - std::exchange(booked_flops_, meter_.flops()); }

  HostReport report() {
    book_flops();
    return {sheet_.take_effort(updater_.exchange()), sheet_.run_seconds(), pause_signal(),
            work_.replica->probed_tokens()};
  }

  // Like validation, it is no part of any update's time.
  void write_trace() {
    updater_.exchange().await_all_weights();
    const ScopedTimer timer(sheet_.validation);
    const TraceSummary summary = tracer_.write(settings_.run);
    if (journal_) journal_->traced(summary);
  }

  void absorb_outcome() {
    const Outcome outcome = updater_.collect();
    Round round = pending_.front();
    pending_.pop_front();
    round.end.seconds = outcome.reports.front().host.clock;
    round.skipped_updates = round.updates - (outcome.state.adam_steps - state_.step.adam_steps);
    for (const RankReport& report : outcome.reports) signal_ = std::max(signal_, report.host.pause_signal);
    if (settings_.balance) balancer_.observe(outcome.reports);

    const Moment before = std::exchange(state_.moment, round.end);
    state_.position = round.position;
    state_.step = outcome.state;
    state_.tokens += round.target_tokens;
    state_.skipped_pairs += round.skipped_pairs;
    state_.skipped_updates += round.skipped_updates;
    const double earlier = std::exchange(absorbed_seconds_, sheet_.training_seconds());
    if (journal_) journal_->add(round, outcome, absorbed_seconds_ - earlier);
    if (settings_.log_every.ends_between(before, round.end)) flush_journal();
    watch_for_divergence(state_, outcome.loss / static_cast<double>(round.target_tokens), settings_.model);
  }

  // Counts are as queued; the time is the latest that all ranks know.
  Moment now() const { return {queued_.updates, state_.moment.seconds, queued_.epochs}; }

  double total_updates() const {
    const double epoch_updates = std::ceil(job_.corpus.target_tokens / static_cast<double>(settings_.batch_tokens));
    // Only the time limit looks at outcomes, so that no other depends on how late the device gives them.
    const Moment& limits = settings_.limits;
    return std::min(expected_updates({limits.updates, 0, limits.epochs}, queued_, epoch_updates),
                    expected_updates({0, limits.seconds, 0}, state_.moment, epoch_updates));
  }

  void flush_journal() {
    const Moment& done = state_.moment;
    const double pace = (done.seconds - job_start_.seconds) / std::max(done.updates - job_start_.updates, 1.0);
    if (journal_)
      journal_->flush(reached_limit(settings_.limits, done) ? 0 : std::max(total_updates() - done.updates, 0.0) * pace);
  }

  // Brings the state, the log and the working weights up to the last queued update.
  void settle() {
    while (!pending_.empty()) absorb_outcome();
    flush_journal();
    updater_.exchange().await_all_weights();
  }

  Losses checked_losses(std::span<const corpus::PairView> pairs) {
    const Losses losses = work_.validator->losses(pairs);
    if (is_ruinous(losses.loss, settings_.model)) fail_diverged(state_, losses.loss);
    return losses;
  }

  // Returns the score on the first set.
  checkpoint::ValidationScore validate() {
    const ScopedTimer timer(sheet_.validation);
    const device::ProfileRange range(meter_, "validation");
    begin_step("validating");
    checkpoint::ValidationScore score{settings_.valid_metric == "bleu" ? checkpoint::Metric::bleu
                                                                       : checkpoint::Metric::loss};
    for (const ValidationSet& set : job_.valid) {
      Validation result{set.name, static_cast<size_t>(&set - job_.valid.data()), checked_losses(set.batch.pairs)};
      if (score.metric == checkpoint::Metric::bleu) result.bleu = work_.validator->bleu(set.batch.pairs);
      if (result.number == 0) {
        score.value = result.bleu.value_or(result.losses.loss);
        result.best = is_new_best(score.merit());
        result.on_training_sample = work_.validator->losses(training_sample_.pairs);
      }
      if (journal_) journal_->validated(state_.update(), result);
    }
    return score;
  }

  bool is_new_best(double merit) const { return state_.best_merits.empty() || merit > state_.best_merits.front(); }

  // Returns whether the weights are among the best to keep.
  bool enter_ranking(double merit) {
    state_.stale_validations = is_new_best(merit) ? 0 : state_.stale_validations + 1;
    std::vector<double>& best = state_.best_merits;
    const auto place = std::lower_bound(best.begin(), best.end(), merit, std::greater<>()) - best.begin();
    best.insert(best.begin() + place, merit);
    best.resize(std::min(std::ssize(best), std::max<int64_t>(settings_.keep_best, 1)));
    return place < settings_.keep_best;
  }

  void save(const std::optional<checkpoint::ValidationScore>& score) {
    const ScopedTimer timer(sheet_.saving);
    const device::ProfileRange range(meter_, "saving");
    begin_step("saving a checkpoint");
    // No loss has yet shown what the last update did to the weights.
    if (!score) checked_losses(std::span(next_.pairs).first(std::min<size_t>(next_.pairs.size(), 2)));
    if (journal_) state_.log_bytes = static_cast<int64_t>(journal_->log_bytes());
    last_checkpoint_ = checkpoint::checkpoint_path(settings_.run, state_.update());
    work_.transfer->save(
        {.path = last_checkpoint_,
         .header = {settings_.model, state_.update(), score, settings_of_run(job_.fields), state_.to_fields()},
         .lexicon = job_.lexicon.value(),
         .before = [this] { journal_.value().sync(); },
         .after = [this] { checkpoint::prune_checkpoints(settings_.run, settings_.keep_last, settings_.keep_best); }});
  }

  // `stop` is Stop::no after a divergence.
  void finish(Stop stop) {
    begin_step("finishing the last checkpoint");
    for (; !pending_.empty(); pending_.pop_front()) updater_.collect();
    flush_journal();
    updater_.exchange().await_all_weights();
    work_.transfer->finish_save();
    if (tracer_.has_recorded()) write_trace();
    tracer_.warn_if_missed();

    const comm::Traffic updates = updater_.exchange().traffic(), control = cluster_.traffic(comm::Channel::control);
    const JobTraffic own{updates - first_weights_, cluster_.traffic(comm::Channel::checkpoints),
                         control + first_weights_};
    const std::vector<JobTraffic> traffic = cluster_.all_gather_values(own);
    if (!journal_) return;
    constexpr std::array<const char*, 5> reasons{"diverged", "limit", "patience", "stop-after", "signal"};
    journal_->ended(state_, reasons[static_cast<size_t>(stop)], traffic);
    if (stop == Stop::no) return;
    const std::string summary =
        fmt::format("at update {}, after {} and {}; saved {}", format_count(state_.update()),
                    format_duration(state_.moment.seconds), format_count(state_.tokens, "token"), last_checkpoint_);
    if (stop == Stop::limit) note("finished {}", summary);
    if (stop == Stop::patience) note("stopped early, out of --patience, {}", summary);
    if (stop >= Stop::stop_after) {
      note("paused by {} {}; the same command resumes",
           stop == Stop::signal ? fmt::format("signal {}", signal_) : "--stop-after", summary);
    }
  }

  comm::Cluster& cluster_;
  Job& job_;
  const Settings& settings_;
  RunState& state_;  // as of the last outcome
  Tracer tracer_;
  Placement placement_;
  std::vector<double> peaks_;  // of each rank, in FLOP/s
  MeteredDevice& meter_;
  std::optional<Journal> journal_;  // on rank 0
  Workspace work_;
  Updater& updater_;
  corpus::PairCost cost_;
  double rate_factor_;
  Balancer balancer_;
  TimeSheet sheet_;

  std::optional<corpus::BatchStream> stream_;
  corpus::Batch batch_, next_, training_sample_;
  std::deque<Round> pending_;  // queued, with their outcomes still to come
  Moment job_start_, queued_;
  double absorbed_seconds_ = 0, booked_flops_ = 0;
  int64_t signal_ = 0;
  comm::Traffic first_weights_;
  std::string last_checkpoint_;
};

}  // namespace

int train(comm::Cluster& cluster, const Fields& given) {
  Job job = prepare_job(cluster, given);
  if (const Stop end = end_of_run(job.settings, job.state, job.state.moment); end != Stop::no) {
    if (cluster.is_root()) {
      note("{} has already finished, at update {}; raise {} to go on", job.settings.run,
           format_count(job.state.update()), end == Stop::patience ? "--patience" : "its limit");
    }
    return 0;
  }
  return Trainer(cluster, job).run();
}

}  // namespace nmt::train
