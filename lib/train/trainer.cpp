#include "train/trainer.h"

#include "base/file.h"
#include "train/checkpointer.h"
#include "train/divergence.h"
#include "train/feed.h"
#include "train/settings/config_file.h"
#include "train/setup/sizing.h"
#include "train/validator.h"

namespace nmt::train {
namespace {

// Why the run is over, if it is. A pause is no end.
Stop end_of_run(const RunSetup& setup, const Progress& now) {
  const Settings& settings = *setup.settings;
  if (settings.patience > 0 && setup.state.stale_validations >= settings.patience) return Stop::patience;
  return settings.limits().reached(now) ? Stop::limit : Stop::no;
}

// Every rank runs this loop, and takes each decision from the same facts: the order of the data, and the reports of
// all ranks, in which rank 0's clock is the time. So they never need to ask each other what to do.
class Trainer {
 public:
  Trainer(comm::Cluster& cluster, RunSetup& setup, Devices& devices)
      : cluster_(cluster),
        setup_(setup),
        monitor_(cluster, setup, devices),
        engine_(cluster, setup, devices, [this] { return monitor_.report(); }),
        updater_(*engine_.updater),
        feed_(cluster, setup, devices.own->traits(), monitor_),
        validator_(cluster, setup, *engine_.replica, monitor_),
        checkpoints_(cluster, setup, engine_, monitor_) {
    monitor_.open(engine_, feed_.upcoming());
    cluster.guard([&] { engine_.load(cluster, setup, feed_.upcoming().ids); });
    monitor_.start();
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
      finish(stop);
    });
    cluster_.together([&] {
      if (stop == Stop::diverged) fail("{}; {}", divergence, checkpoints_.fall_back());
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
    if (stop == Stop::no && settings.stop_after.has_passed(job_start_, now)) stop = Stop::stop_after;
    return {.validation = !settings.valid.empty() && (stop == Stop::limit || validator_.is_due(before, now)),
            .save = settings.save_every.ends_between(before, now),
            .stop = stop};
  }

  Stop loop() {
    if (setup_.origin == RunSetup::Origin::fine_tuned) validator_.validate();  // the score to beat
    for (;;) {
      const Progress before = feed_.progress();
      queue_round();
      record_outcomes(updater_.lag());
      checkpoints_.check();
      if (!due_since(before).any()) continue;

      catch_up();  // which brings a later time, and so perhaps more that is due
      Due due = due_since(before);
      if (due.stop == Stop::limit) check_updates_were_applied(setup_.state);
      std::optional<Assessment> assessment;
      if (due.validation) {
        assessment = validator_.validate();
        due.save = setup_.state.enter(assessment->score.value().merit(), setup_.settings->keep_best) || due.save;
        if (end_of_run(setup_, feed_.progress()) == Stop::patience) due.stop = Stop::patience;
      }
      if (due.save || due.stop != Stop::no)
        checkpoints_.save(assessment ? *assessment : validator_.spot_check(feed_.upcoming()));
      if (due.stop != Stop::no) return due.stop;
    }
  }

  // Updates are queued on the device, not awaited.
  void queue_round() {
    monitor_.begin_round();
    for (bool ends_round = false; !ends_round;) {
      monitor_.begin_update(feed_.next_update());
      const UpdatePlan plan = feed_.next();
      updater_.update(plan);
      monitor_.end_update();
      ends_round = plan.ends_round;
    }
  }

  void record_outcomes(int64_t left_pending) {
    while (feed_.pending_rounds() > left_pending) {
      const Outcome outcome = updater_.collect();
      const Round round = feed_.finish_round(outcome);
      setup_.state.advance(round, outcome.state);
      for (const RankReport& report : outcome.reports) signal_ = std::max(signal_, report.host.pause_signal);
      monitor_.record(round, outcome);
      if (cluster_.is_root()) warn_of_misfit(setup_, round);
      watch_for_divergence(setup_.state, outcome.loss / static_cast<double>(round.target_tokens), setup_.model);
    }
  }

  // Brings the state, the log and the working weights up to the last queued update.
  void catch_up() {
    record_outcomes(0);
    monitor_.flush();
    updater_.exchange().await_all_weights();
  }

  void finish(Stop stop) {
    while (feed_.pending_rounds() > 0) feed_.finish_round(updater_.collect());  // only after a divergence
    monitor_.flush();
    updater_.exchange().await_all_weights();
    checkpoints_.finish(stop);
    monitor_.finish(stop, signal_, checkpoints_.newest());
  }

  comm::Cluster& cluster_;
  RunSetup& setup_;
  Monitor monitor_;
  Engine engine_;
  Updater& updater_;
  Feed feed_;
  Validator validator_;
  Checkpointer checkpoints_;
  Progress job_start_ = setup_.state.progress;
  int64_t signal_ = 0;  // a signal to any rank pauses all of them
};

}  // namespace

int train(comm::Cluster& cluster, const SettingSet& given) {
  RunSetup setup = set_up_run(cluster, given);
  const Stop earlier = end_of_run(setup, setup.state.progress);
  if (earlier != Stop::no && !setup.settings->dry_run) {
    cluster.together([&] { report_already_finished(setup, earlier); });
    return 0;
  }
  Devices devices = open_devices(cluster, *setup.settings, setup.state.precision);
  size_model(cluster, setup, devices);
  if (setup.settings->dry_run) {
    cluster.on_root([&] { print_result(config_file_text(setup.settings)); });
    return 0;
  }
  const Stop stop = Trainer(cluster, setup, devices).run();
  return stop == Stop::stop_after || stop == Stop::signal ? paused_status : 0;
}

}  // namespace nmt::train
