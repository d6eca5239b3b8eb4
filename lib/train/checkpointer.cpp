#include "train/checkpointer.h"

#include "base/activity.h"
#include "base/diagnostics.h"
#include "checkpoint/run_folder.h"

namespace nmt::train {

Checkpointer::Checkpointer(comm::Cluster& cluster, RunSetup& setup, const Engine& engine, Monitor& monitor)
    : setup_(setup),
      engine_(engine),
      monitor_(monitor),
      newest_(setup.origin >= Origin::resumed ? setup.origin_path : "") {
  cluster.on_root([&] { setup.folder.value().open(setup.settings, engine.transfer->checkpoint_bytes()); });
}

void Checkpointer::save(const Assessment& assessment) {
  const Monitor::Scope scope = monitor_.enter(Phase::saving);
  RunState& state = setup_.state;
  if (assessment.beats_guessing) state.good_checkpoint = state.update();
  state.chosen_settings = setup_.settings.chosen_names();
  state.log_bytes = monitor_.log_bytes();
  newest_ = checkpoint::checkpoint_path(setup_.settings->run, state.update());
  engine_.updater->exchange().refresh_stored_buffers();
  engine_.transfer->save({.path = newest_,
                          .header = {setup_.traits, setup_.model, state.update(), assessment.score,
                                     setup_.settings.texts(Flag::Scope::run), state.to_fields()},
                          .lexicon = setup_.lexicon,
                          .frozen = engine_.frozen.get(),
                          .before =
                              [this] {
                                setup_.folder.value().check_still_ours();
                                monitor_.sync_log();
                              },
                          .after =
                              [this, path = newest_, score = assessment.score, good = last_good()] {
                                setup_.folder.value().add(path, score);
                                setup_.folder.value().prune(*setup_.settings, good);
                              }});
}

void Checkpointer::finish(Stop stop) {
  begin_step("finishing the last checkpoint");
  engine_.transfer->finish_save();
  if (setup_.folder && stop != Stop::diverged && last_good() != newest_) {
    warn("the newest weights do no better than guessing, so lower --lr; the last good checkpoint is {}", last_good());
  }
}

std::string Checkpointer::last_good() const {
  const int64_t update = setup_.state.good_checkpoint;
  return update > 0 ? checkpoint::checkpoint_path(setup_.settings->run, update) : newest_;
}

std::string Checkpointer::fall_back() {
  if (newest_.empty()) return "no checkpoint was saved";
  const std::string good = last_good();
  const int64_t later = setup_.folder ? setup_.folder->set_aside_after(good) : 0;
  return (later > 0 ? format_count(later, "later checkpoint") + " got the ending .diverged, and " : "") +
         "the last good checkpoint is " + good;
}

}  // namespace nmt::train
