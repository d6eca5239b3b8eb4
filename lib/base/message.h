// Lines for the user on standard error: summaries, warnings and errors.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

namespace nmt::inline base {

void set_tool_name(std::string_view name);
const std::string& tool_name();

// Writes the line in one piece, so that the tools of a pipeline never mix their messages.
void print_status(std::string_view line);

// Writes "TOOL: text". Control characters are escaped, as the text may quote a user's file.
void print_message(std::string_view text);

// Keeps a message until the next line is printed, or print_held_messages(). If that line is an error, the message is
// dropped, so that a tool that fails while it is still choosing its inputs says only why.
void hold_message(std::string_view text);
void print_held_messages();
void print_error(std::string_view text);

template <class... Args>
void note_later(fmt::format_string<Args...> format, Args&&... args) {
  hold_message(fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void note(fmt::format_string<Args...> format, Args&&... args) {
  print_message(fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  print_message("warning: " + fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace nmt::inline base
