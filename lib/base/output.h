// Where a tool's data goes: standard output, or a named file that appears whole or not at all.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/atomic_file.h"
#include "base/buffer.h"

namespace nmt::inline base {

// The first megabyte is held back, so that a small input that fails leaves nothing on standard output either.
class Output {
 public:
  // When the reader of a pipe leaves, as `head` does, the tool ends with status 0, unless it has another output to
  // finish.
  enum class WithoutReader : uint8_t { exit, discard };

  // "" or "-" is standard output.
  explicit Output(const std::string& path, WithoutReader without_reader = WithoutReader::exit);

  void write(std::string_view bytes);
  // Writes what is held back, for a reader who is waiting.
  void flush();
  void commit();

 private:
  void send(std::string_view bytes);

  WithoutReader without_reader_;
  std::optional<AtomicFile> named_;
  File standard_;
  Buffer held_;
  bool holding_ = true;
};

}  // namespace nmt::inline base
