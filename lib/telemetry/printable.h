// A user's text, made safe to show.
#pragma once

#include <string>
#include <string_view>

namespace nmt::telemetry {

// With control characters and invalid UTF-8 replaced by U+FFFD, so that it is one line and cannot command a terminal.
std::string printable(std::string_view text);

}  // namespace nmt::telemetry
