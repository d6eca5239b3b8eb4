#include "cli/console.h"

#include <unistd.h>

#include <cstdio>
#include <map>
#include <mutex>

#include "base/units.h"

namespace nmt::inline cli {
namespace {

using Level = Diagnostic::Level;

struct Console : Listener {
  void report(const Diagnostic& diagnostic) override {
    const std::lock_guard lock(mutex);
    if (diagnostic.level == Level::error) held.clear();
    held += diagnostic.level == Level::status ? diagnostic.text + '\n' : line_of(diagnostic);
    if (diagnostic.level != Level::later) flush();
  }

  // Leaves the cursor at the left, where the next bar or message covers this one.
  void progress(uint64_t done_bytes, uint64_t total_bytes, double seconds) override {
    constexpr size_t width = 24;
    if (isatty(STDERR_FILENO) == 0) return;
    if (done_bytes == 0) return (void)std::fputs("\r\033[K\r", stderr);
    const double share = static_cast<double>(done_bytes) / static_cast<double>(total_bytes);
    const std::string line = fmt::format("\r{}: [{:.<{}}] {:3.0f}%  {}/s  {} left\033[K\r", name,
                                         std::string(static_cast<size_t>(share * width), '#'), width, 100 * share,
                                         format_bytes(static_cast<uint64_t>(static_cast<double>(done_bytes) / seconds)),
                                         format_duration(seconds / share - seconds));
    (void)std::fputs(line.c_str(), stderr);
  }

  // Control characters are escaped, as the text may quote a user's file.
  std::string line_of(const Diagnostic& diagnostic) const {
    std::string line = name + (diagnostic.level == Level::warning ? ": warning: " : ": ");
    for (const char c : diagnostic.text) {
      const auto byte = static_cast<unsigned char>(c);
      line += byte < 0x20 || byte == 0x7F ? fmt::format("\\x{:02X}", byte) : std::string(1, c);
    }
    const auto cure = cures.find(diagnostic.code.name);
    return line + (cure != cures.end() ? "; " + cure->second : "") + '\n';
  }

  // In one piece, so that the tools of a pipeline never mix their messages. A failure has nowhere to be reported.
  void flush() {
    (void)std::fwrite(held.data(), 1, held.size(), stderr);
    held.clear();
  }

  std::string name = "nmt", held;
  std::map<std::string_view, std::string> cures;
  std::mutex mutex;
};

Console& console() {
  static Console state;
  return state;
}

}  // namespace

void open_console(const std::string& tool) {
  console().name = tool;
  set_listener(&console());
}

const std::string& tool_name() { return console().name; }

void offer_cure(Code code, const std::string& cure) {
  const std::lock_guard lock(console().mutex);
  console().cures[code.name] = cure;
}

void print_held_messages() {
  const std::lock_guard lock(console().mutex);
  console().flush();
}

}  // namespace nmt::inline cli
