#include "train/calendar.h"

namespace nmt::train {

Due Calendar::due(const Progress& before, const Progress& now) const {
  Stop stop = end_of_run(now);
  if (stop == Stop::no && signal_ != 0) stop = Stop::signal;
  if (stop == Stop::no && settings_.stop_after.has_passed(job_start_, now)) stop = Stop::stop_after;
  return {
      .validation = !settings_.valid.empty() && (stop == Stop::limit || plan_.is_due(before, now, state_.validation)),
      .save = settings_.save_every.ends_between(before, now),
      .stop = stop};
}

Stop Calendar::end_of_run(const Progress& now) const {
  return is_out_of_patience() ? Stop::patience : settings_.limits().reached(now) ? Stop::limit : Stop::no;
}

void Calendar::note_signals(const Outcome& outcome) {
  for (const RankReport& report : outcome.reports) signal_ = std::max(signal_, report.host.pause_signal);
}

}  // namespace nmt::train
