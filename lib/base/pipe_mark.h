// Lets the reader of a pipe tell a writer that has finished from one that failed or was killed, though both only close
// their end. Nothing is added to the data, so other programs can stand at either end.
#pragma once

namespace nmt::inline base {

// Each does nothing unless the descriptor is the writing end of a pipe that has no name.
void mark_pipe_unfinished(int descriptor);
void mark_pipe_finished(int descriptor);

// At the end of the data: whether a writer has marked the pipe as unfinished, and then not as finished.
bool is_pipe_unfinished(int descriptor);

}  // namespace nmt::inline base
