// The CPU's Link: a background thread that converts, exchanges and adds while the other threads compute.
#pragma once

#include <memory>

#include "device/link.h"

namespace nmt::device::cpu {

std::unique_ptr<Link> make_thread_link(Peers& peers);

}  // namespace nmt::device::cpu
