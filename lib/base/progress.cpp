#include "base/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "base/clock.h"
#include "base/message.h"
#include "base/units.h"

namespace nmt::inline base {
namespace {

// Leaves the cursor at the left, where the next bar or message covers this one.
void draw(const std::string& line) { (void)std::fputs(("\r" + line + "\033[K\r").c_str(), stderr); }

}  // namespace

Progress::Progress(uint64_t total_bytes)
    : total_(total_bytes), on_terminal_(isatty(STDERR_FILENO) != 0), start_(steady_seconds()), next_draw_(start_ + 1) {}

Progress::~Progress() {
  if (drawn_) draw("");
}

void Progress::update(uint64_t done_bytes) {
  if (!on_terminal_ || done_bytes == 0 || done_bytes > total_) return;
  const double now = steady_seconds();
  if (now < next_draw_) return;
  next_draw_ = now + 0.2;
  drawn_ = true;
  constexpr size_t width = 24;
  const double share = static_cast<double>(done_bytes) / static_cast<double>(total_);
  const double elapsed = now - start_;
  std::string bar(static_cast<size_t>(share * width), '#');
  bar.resize(width, '.');
  draw(fmt::format("{}: [{}] {:3.0f}%  {}/s  {} left", tool_name(), bar, 100 * share,
                   format_bytes(static_cast<uint64_t>(static_cast<double>(done_bytes) / elapsed)),
                   format_duration(elapsed / share - elapsed)));
}

}  // namespace nmt::inline base
