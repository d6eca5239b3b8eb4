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
  // "" or "-" is standard output.
  explicit Output(const std::string& path);

  void write(std::string_view bytes);
  // Writes what is held back, for a reader who is waiting.
  void flush();
  void commit();

 private:
  File& file() { return named_ ? named_->file() : standard_; }

  std::optional<AtomicFile> named_;
  File standard_;
  Buffer held_;
  bool holding_ = true;
};

}  // namespace nmt::inline base
