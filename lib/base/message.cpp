#include "base/message.h"

#include <cstdio>

namespace nmt {
namespace {

std::string& stored_name() {
  static std::string name = "nmt";
  return name;
}

}  // namespace

void set_tool_name(std::string_view name) { stored_name() = name; }

const std::string& tool_name() { return stored_name(); }

void print_status(std::string_view line) {
  const std::string whole = std::string(line) + '\n';
  // A failure to write to standard error has nowhere to be reported.
  (void)std::fwrite(whole.data(), 1, whole.size(), stderr);
}

void print_message(std::string_view text) {
  std::string line = tool_name() + ": ";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7F) {
      line += fmt::format("\\x{:02X}", byte);
    } else {
      line += c;
    }
  }
  print_status(line);
}

}  // namespace nmt
