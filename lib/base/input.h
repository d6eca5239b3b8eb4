// The bytes of a file or of standard input, decompressed if they begin as gzip or zstd does.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/buffer.h"
#include "base/file.h"
#include "base/progress.h"

namespace nmt::inline base {

class Decompressor;

inline bool is_standard_input(const std::string& path) { return path.empty() || path == "-"; }
// Whether the path names a file that can be read twice, as a pipe cannot.
bool is_regular_file(const std::string& path);

class Input {
 public:
  // "" or "-" is standard input.
  explicit Input(const std::string& path);
  ~Input();

  const std::string& name() const { return file_.name(); }
  // Shows a progress bar from now on, if the size is known.
  void show_progress();

  // Waits at most once, and appends what has come, which may be nothing. False at the end.
  bool read(Buffer& into);
  bool would_block() const;

 private:
  bool read_stored(Buffer& into);
  void recognise_format();

  File file_;
  Buffer stored_;  // as read from the file; the bytes from `used_` on are still to be handed out
  size_t used_ = 0;
  uint64_t position_ = 0;
  bool recognised_ = false, ended_ = false;
  bool more_output_ = false;  // whether the decompressor may hold output back
  std::unique_ptr<Decompressor> decompressor_;
  std::unique_ptr<Progress> progress_;
};

}  // namespace nmt::inline base
