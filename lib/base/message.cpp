#include "base/message.h"

#include <cstdio>
#include <mutex>

namespace nmt::inline base {
namespace {

struct Speaker {
  std::string name = "nmt";
  std::mutex mutex;
  std::string held;
};

Speaker& speaker() {
  static Speaker state;
  return state;
}

std::string message_line(std::string_view text) {
  std::string line = tool_name() + ": ";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    line += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02X}", byte) : std::string(1, c);
  }
  return line + '\n';
}

void write_lines(const std::string& lines, bool with_held) {
  const std::lock_guard lock(speaker().mutex);
  const std::string whole = (with_held ? speaker().held : "") + lines;
  speaker().held.clear();
  // A failure to write to standard error has nowhere to be reported.
  (void)std::fwrite(whole.data(), 1, whole.size(), stderr);
}

}  // namespace

void set_tool_name(std::string_view name) { speaker().name = name; }

const std::string& tool_name() { return speaker().name; }

void print_status(std::string_view line) { write_lines(std::string(line) + '\n', true); }

void print_message(std::string_view text) { write_lines(message_line(text), true); }

void hold_message(std::string_view text) {
  const std::lock_guard lock(speaker().mutex);
  speaker().held += message_line(text);
}

void print_held_messages() { write_lines("", true); }

void print_error(std::string_view text) { write_lines(message_line(text), false); }

}  // namespace nmt::inline base
