#include "train/trainer.h"

#include "base/clock.h"
#include "base/diagnostics.h"
#include "base/file.h"
#include "model/first_use/check.h"
#include "train/checkpointer.h"
#include "train/divergence.h"
#include "train/feed.h"
#include "train/local/link_watch.h"
#include "train/monitor/misfit.h"
#include "train/settings/config_file.h"
#include "train/setup/measured_machine.h"
#include "train/validator.h"

namespace nmt::train {
namespace {

// What a team tells the first in place of a signal, all of which are lower.
constexpr int64_t diverged_signal = 1000;

// Why the run is over, if it is. A pause is no end.
Stop end_of_run(const RunSetup& setup, const Progress& now) {
  const Settings& settings = *setup.settings;
  if (settings.patience > 0 && setup.state.stale_validations >= settings.patience) return Stop::patience;
  return settings.limits().reached(now) ? Stop::limit : Stop::no;
}

// Every rank of a team runs this loop, and takes each decision from the same facts: the order of the data, and the
// reports of the team, in which its first rank's clock is the time. So they never need to ask each other what to do.
// The team is the whole job, but with local steps. Then the first team alone validates, saves and ends the job.
class Trainer {
 public:
  Trainer(comm::Cluster& cluster, RunSetup& setup, Devices& devices, const Progress& job_start)
      : cluster_(cluster),
        setup_(setup),
        own_team_(setup.link_plan.is_local() ? cluster.own_team() : nullptr),
        team_(own_team_ ? *own_team_ : cluster),
        leads_(!own_team_ || cluster.is_in_first_team()),
        monitor_(cluster, team_, setup, devices),
        engine_(cluster, team_, setup, devices, [this] { return monitor_.report(); }),
        updater_(*engine_.updater),
        feed_(cluster, team_, setup, devices.own->traits(), monitor_),
        validator_(team_, setup, *engine_.replica, monitor_),
        checkpoints_(cluster, setup, engine_, monitor_),
        job_start_(job_start) {
    monitor_.open(engine_, feed_.upcoming());
    const double start = steady_seconds();
    cluster.guard([&] { engine_.load(setup, feed_.upcoming().ids); });
    monitor_.start(own_team_ ? steady_seconds() - start : 0);  // a slow link may have taken much of the time
  }

  Stop run() {
    Stop stop = Stop::diverged;
    std::string divergence;
    cluster_.guard([&] {
      try {
        stop = loop();
      } catch (const Diverged& error) {
        divergence = error.what();
      }
      stop = finish(stop);
    });
    cluster_.together([&] {
      if (!divergence.empty()) fail("{}{}", divergence, leads_ ? "; " + checkpoints_.fall_back() : "");
    });
    return stop;
  }

 private:
  struct Due {
    bool validation, save;
    Stop stop;
    bool any() const { return validation || save || stop != Stop::no; }
  };

  Due due_since(const Progress& before) const {
    const Settings& settings = *setup_.settings;
    const Progress now = feed_.progress();
    Stop stop = end_of_run(setup_, now);
    if (stop == Stop::no && signal_ != 0) stop = Stop::signal;
    if (!leads_) return {.stop = stop};
    if (stop == Stop::no && wants_new_plan_) stop = Stop::replan;
    if (stop == Stop::no && settings.stop_after.has_passed(job_start_, now)) stop = Stop::stop_after;
    return {.validation = !settings.valid.empty() && (stop == Stop::limit || validator_.is_due(before, now)),
            .save = settings.save_every.ends_between(before, now),
            .stop = stop};
  }

  Stop loop() {
    if (setup_.origin == Origin::fine_tuned && leads_) validator_.validate();  // the score to beat
    for (;;) {
      const Progress before = feed_.progress();
      queue_update();
      record_outcomes(updater_.lag());
      checkpoints_.check();
      if (!due_since(before).any()) continue;

      catch_up();  // which brings a later time, and so perhaps more that is due
      Due due = due_since(before);
      if (due.stop == Stop::limit) check_updates_were_applied(setup_.state);
      if (!leads_ || due.stop == Stop::replan) return due.stop;
      if (signal_ == diverged_signal) throw Diverged("training diverged on another host; lower --lr, or --local-steps");
      if (due.stop == Stop::limit && engine_.local_steps) {
        engine_.local_steps->finish(/*merges=*/true);
        updater_.exchange().publish();
      }
      std::optional<Assessment> assessment;
      if (due.validation) {
        assessment = validator_.validate(due.stop == Stop::limit);
        due.save = setup_.state.enter(assessment->score.value().merit(), setup_.settings->keep_best) || due.save;
        if (end_of_run(setup_, feed_.progress()) == Stop::patience) due.stop = Stop::patience;
      }
      if (due.save || due.stop != Stop::no)
        checkpoints_.save(assessment ? *assessment : validator_.spot_check(feed_.upcoming()));
      if (due.stop != Stop::no) return due.stop;
    }
  }

  // Updates are queued on the device, not awaited.
  void queue_update() {
    monitor_.begin_update(feed_.next_update());
    updater_.update(feed_.next());
    monitor_.end_update();
  }

  void record_outcomes(int64_t left_pending) {
    while (feed_.pending_rounds() > left_pending) {
      const Outcome outcome = updater_.collect();
      const Round round = feed_.finish_round(outcome);
      setup_.state.advance(round, outcome.state);
      for (const RankReport& report : outcome.reports) signal_ = std::max(signal_, report.host.pause_signal);
      engine_.local_steps ? record_with_other_teams(round, outcome) : monitor_.record(round, outcome);
      if (!engine_.local_steps && cluster_.topology().hosts() > 1) watch_link(outcome);
      if (cluster_.is_root()) warn_of_misfit(setup_, round);
      watch_for_divergence(setup_.state, outcome.loss / static_cast<double>(std::max<int64_t>(round.target_tokens, 1)),
                           setup_.model);
    }
  }

  void record_with_other_teams(const Round& own, const Outcome& outcome) {
    engine_.local_steps->tell(own, outcome.reports[team_.rank()]);
    if (!cluster_.is_root()) return;
    Round all = own;
    const std::vector<RankReport> reports = engine_.local_steps->with_other_teams(all, outcome.reports);
    setup_.state.tokens += all.target_tokens - own.target_tokens;
    monitor_.record(all, {reports, outcome.state});
  }

  // Frozen weights are saved from the checkpoint that the job began with, so such a job keeps its plan.
  void watch_link(const Outcome& outcome) {
    const std::optional<double> share = link_watch_.observe(outcome.reports);
    if (!share) return;
    wants_new_plan_ = !setup_.settings->local_steps && !setup_.settings->freezes();
    if (!setup_.settings->local_steps || !cluster_.is_root() || std::exchange(has_warned_, true)) return;
    warn(
        "the ranks wait for the network for {:.0f}% of the time; stop the job by sending mpirun the signal USR1, and "
        "run it again with --local-steps auto{}",
        100 * *share, *share < 0.5 && setup_.settings->wire != comm::Wire::int8 ? ", or with --wire int8" : "");
  }

  // Brings the state, the log and the working weights up to the last queued update.
  void catch_up() {
    record_outcomes(0);
    monitor_.flush();
    updater_.exchange().await_all_weights();
  }

  // Returns why the job ends, which the first team knows.
  Stop finish(Stop stop) {
    while (feed_.pending_rounds() > 0) feed_.finish_round(updater_.collect());  // only after a divergence
    monitor_.flush();
    updater_.exchange().await_all_weights();
    if (engine_.local_steps) {
      if (stop == Stop::diverged) engine_.local_steps->tell({}, {.host = {.pause_signal = diverged_signal}});
      engine_.local_steps->finish(/*merges=*/false);
      stop = cluster_.all_gather_values(stop).front();
    }
    checkpoints_.finish(stop);
    monitor_.finish(stop, signal_, checkpoints_.newest());
    if (stop == Stop::replan) {
      setup_.origin = Origin::replanned;
      setup_.origin_path = checkpoints_.newest();
      setup_.weights_so_far = engine_.download_weights();
      setup_.state.log_bytes = monitor_.log_bytes();
      setup_.state.devices.clear();  // so that the micro-batches are fitted to the memory again
    }
    return stop;
  }

  comm::Cluster& cluster_;
  RunSetup& setup_;
  std::unique_ptr<comm::Cluster> own_team_;
  comm::Cluster& team_;
  bool leads_;
  Monitor monitor_;
  Engine engine_;
  Updater& updater_;
  Feed feed_;
  Validator validator_;
  Checkpointer checkpoints_;
  Progress job_start_;
  int64_t signal_ = 0;  // a signal to any rank pauses all of them
  LinkWatch link_watch_;
  bool wants_new_plan_ = false, has_warned_ = false;
};

}  // namespace

int train(comm::Cluster& cluster, const SettingSet& given) {
  RunSetup setup = set_up_run(cluster, given);
  const Stop earlier = end_of_run(setup, setup.state.progress);
  if (earlier != Stop::no && !setup.settings->dry_run) {
    cluster.together([&] { report_already_finished(setup, earlier); });
    return 0;
  }
  const Progress job_start = setup.state.progress;
  Stop stop = Stop::replan;
  while (stop == Stop::replan) {
    Devices devices = open_devices(cluster, *setup.settings, setup.model.conventions, setup.lexicon.is_imported(),
                                   setup.state.precision);
    plan_job(cluster, setup, devices);
    if (setup.settings->dry_run) {
      cluster.on_root([&] { print_result(config_file_text(setup.settings)); });
      return 0;
    }
    const model::Use use = setup.settings->samples_softmax() ? model::Use::sampled_training : model::Use::training;
    cluster.together([&] { model::check_first_use(*devices.own, {&setup.model, 1}, devices.type, use); });
    stop = Trainer(cluster, setup, devices, job_start).run();
  }
  return stop == Stop::stop_after || stop == Stop::signal ? paused_status : 0;
}

}  // namespace nmt::train
