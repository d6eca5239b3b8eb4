#include "train/trainer.h"

#include "base/output.h"
#include "train/calendar.h"
#include "train/checkpointer.h"
#include "train/divergence.h"
#include "train/feed.h"
#include "train/settings/config_file.h"
#include "train/setup/sizing.h"
#include "train/validator.h"

namespace nmt::train {
namespace {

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
        checkpoints_(cluster, setup, engine_, monitor_),
        calendar_(*setup.settings, setup.state, validation_plan_of(setup)) {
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
  Stop loop() {
    if (setup_.origin == RunSetup::Origin::fine_tuned) validator_.validate();  // the score to beat
    for (;;) {
      const Progress before = feed_.progress();
      queue_round();
      record_outcomes(updater_.lag());
      checkpoints_.check();
      if (!calendar_.due(before, feed_.progress()).any()) continue;

      catch_up();  // which brings a later time, and so perhaps more that is due
      Due due = calendar_.due(before, feed_.progress());
      if (due.stop == Stop::limit) check_updates_were_applied(setup_.state);
      std::optional<Assessment> assessment;
      if (due.validation) {
        assessment = validator_.validate();
        due.save = setup_.state.enter(assessment->score.value().merit(), setup_.settings->keep_best) || due.save;
        if (calendar_.is_out_of_patience()) due.stop = Stop::patience;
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
      calendar_.note_signals(outcome);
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
    monitor_.finish(stop, calendar_.signal(), checkpoints_.newest());
  }

  comm::Cluster& cluster_;
  RunSetup& setup_;
  Monitor monitor_;
  Engine engine_;
  Updater& updater_;
  Feed feed_;
  Validator validator_;
  Checkpointer checkpoints_;
  Calendar calendar_;
};

void print_settings(const SettingSet& settings) {
  Output output("");
  output.write(config_file_text(settings));
  output.commit();
}

}  // namespace

int train(comm::Cluster& cluster, const SettingSet& given) {
  RunSetup setup = set_up_run(cluster, given);
  const Stop earlier =
      Calendar(*setup.settings, setup.state, validation_plan_of(setup)).end_of_run(setup.state.progress);
  if (earlier != Stop::no && !setup.settings->dry_run) {
    cluster.together([&] { report_already_finished(setup, earlier); });
    return 0;
  }
  Devices devices = open_devices(cluster, *setup.settings, setup.state.precision);
  size_model(cluster, setup, devices);
  if (setup.settings->dry_run) {
    cluster.together([&] {
      if (cluster.is_root()) print_settings(setup.settings);
    });
    return 0;
  }
  const Stop stop = Trainer(cluster, setup, devices).run();
  return stop == Stop::stop_after || stop == Stop::signal ? paused_status : 0;
}

}  // namespace nmt::train
