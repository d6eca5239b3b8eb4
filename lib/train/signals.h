// TERM, INT and USR1 ask the job to save and pause.
#pragma once

namespace nmt::train {

// A second INT, a second or more after the first, ends the process at once.
void catch_pause_signals();

// The latest such signal, or 0.
int pause_signal();

}  // namespace nmt::train
