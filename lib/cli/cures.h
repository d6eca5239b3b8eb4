// Cures that several tools share.
#pragma once

namespace nmt::inline cli {

// run_tool() calls this first, so a tool offers only the cures that it has flags of its own for. A file that needs
// nmt-clean's flags is to be passed through that tool, and the cures of devices name --device and --precision.
void offer_common_cures();

}  // namespace nmt::inline cli
