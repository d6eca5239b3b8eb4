// Shows a tool's diagnostics on standard error, each with the cure that this tool offers for its code.
#pragma once

#include <string>

#include "base/diagnostics.h"

namespace nmt::inline cli {

// Makes the console the library's listener.
void open_console(const std::string& tool);
const std::string& tool_name();

// From now on, a message with this code ends with "; CURE". A later call replaces the cure.
void offer_cure(Code code, const std::string& cure);

// A `later` note waits for the next line, or for this call. If that line is an error, the note is dropped, so that a
// tool that fails while it is still choosing its inputs says only why.
void print_held_messages();

}  // namespace nmt::inline cli
