#include "base/diagnostics.h"

#include "base/clock.h"

namespace nmt::inline base {
namespace {

Listener* current_listener = nullptr;

}  // namespace

void set_listener(Listener* listener) { current_listener = listener; }

void report_diagnostic(const Diagnostic& diagnostic) {
  if (current_listener != nullptr) current_listener->report(diagnostic);
}

ProgressMeter::ProgressMeter(uint64_t total_bytes) : total_(total_bytes), start_(steady_seconds()), next_(start_ + 1) {}

ProgressMeter::~ProgressMeter() {
  if (has_told_) current_listener->progress(0, total_, 0);
}

void ProgressMeter::update(uint64_t done_bytes) {
  const double now = steady_seconds();
  if (current_listener == nullptr || done_bytes == 0 || done_bytes > total_ || now < next_) return;
  next_ = now + 0.2;
  has_told_ = true;
  current_listener->progress(done_bytes, total_, now - start_);
}

}  // namespace nmt::inline base
