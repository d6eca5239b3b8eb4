#include "comm/watchdog.h"

#include <cstring>

#include "base/activity.h"
#include "base/diagnostics.h"
#include "base/error.h"
#include "base/thread.h"
#include "base/units.h"

namespace nmt::comm {

Code code_of(const std::exception& error) {
  const auto* const ours = dynamic_cast<const Error*>(&error);
  return ours != nullptr ? ours->code : Code{};
}

void abandon_job(std::string_view reason, Code code) {
  report_diagnostic({Diagnostic::Level::error, std::string(reason), code});
  std::_Exit(1);
}

Watchdog::Watchdog(Transport* transport, const Topology& topology, double timeout)
    : transport_(transport),
      rank_(transport != nullptr ? transport->rank() : 0),
      topology_(topology),
      timeout_(timeout),
      interval_(std::min(timeout / 20, 2.0)),
      last_progress_(steady_seconds()) {
  for (int rank = 0; transport != nullptr && rank < transport->size(); ++rank) {
    if ((rank == 0) != (rank_ == 0)) contacts_.push_back({rank, last_progress_, "starting"});
  }
  thread_ = start_thread([this, stopped = stop_.get_future()] { watch(stopped); });
}

Watchdog::~Watchdog() {
  stop_.set_value();
  thread_.join();
}

void Watchdog::watch(const std::future<void>& stopped) {
  try {
    for (double before = steady_seconds();
         stopped.wait_for(std::chrono::duration<double>(interval_)) == std::future_status::timeout;) {
      const double now = steady_seconds();
      // If this process was itself suspended, as by Ctrl-Z, it cannot have heard anyone.
      if (const double absence = now - before - interval_; absence > 2 * interval_) {
        last_progress_ += absence;
        for (Contact& contact : contacts_) contact.heard += absence;
      }
      before = now;
      trade_beats(now);
      judge(now);
    }
  } catch (const std::exception& error) {
    abandon_job(error.what(), code_of(error));
  }
}

void Watchdog::trade_beats(double now) {
  last_progress_ = std::max(last_progress_, activity().time.load());
  if (contacts_.empty()) return;
  while (const std::optional<Beat> beat = transport_->receive_beat()) {
    Contact& contact = contacts_[std::max(beat->rank - 1, 0)];
    contact.heard = now;
    contact.step = beat->step.data();
    // Rank 0 alone judges progress, so the others report only their own, and no report can echo.
    if (rank_ == 0) last_progress_ = std::max(last_progress_, now - beat->idle_seconds);
  }
  Beat beat{rank_, static_cast<float>(now - last_progress_), {}};
  std::strncpy(beat.step.data(), activity().step, beat.step.size() - 1);
  for (const Contact& contact : contacts_) transport_->send_beat(contact.rank, beat);
}

// The limits lie a little inside the timeout, so that the job has ended by then, and silence is noticed first.
void Watchdog::judge(double now) const {
  constexpr const char* cure = "check that host and the network, and run the same command to resume";
  for (const Contact& contact : contacts_) {
    if (now - contact.heard < 0.75 * timeout_) continue;
    fail("stalled while {}: rank {} on {} has not answered for {}, and was last {}; {}", activity().step.load(),
         contact.rank, topology_.host_name(contact.rank), format_duration(now - contact.heard), contact.step, cure);
  }
  if (rank_ != 0 || now - last_progress_ < 0.9 * timeout_) return;
  std::string others;
  for (const Contact& contact : contacts_) {
    if (contact.step != activity().step.load() && others.size() < 200) {
      others += fmt::format(", rank {} on {} while {}", contact.rank, topology_.host_name(contact.rank), contact.step);
    }
  }
  fail(no_progress, "stalled while {}{}: no rank has made progress for {}; check the devices, disks and network",
       activity().step.load(), others, format_duration(now - last_progress_));
}

}  // namespace nmt::comm
