// Cures that several tools share.
#pragma once

namespace nmt::inline cli {

// For text and corpus files that are read without nmt-clean's flags: each cure is to pass the file through that tool.
// run_tool() has called it, so a tool offers only the cures that it has flags for.
void offer_cures_through_clean();

}  // namespace nmt::inline cli
