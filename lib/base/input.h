// The bytes of a file or of standard input, unpacked if they begin as gzip, zstd, xz, bzip2, lz4 or zip does.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/buffer.h"
#include "base/diagnostics.h"
#include "base/file.h"

namespace nmt::inline base {

class Decompressor;
class Unpacker;
class Zip;

inline bool is_standard_input(const std::string& path) { return path.empty() || path == "-"; }
// Whether the path names a file that can be read twice, as a pipe cannot.
bool is_regular_file(const std::string& path);

// A path, of which "" and "-" are standard input, or a member of a zip.
struct InputSource {
  std::string path;
  std::shared_ptr<const Zip> zip;

  InputSource(std::string file, std::shared_ptr<const Zip> within = nullptr)
      : path(std::move(file)), zip(std::move(within)) {}
};

// Refuses data that expands more than 200 times, once that makes 128 MiB.
class Input {
 public:
  explicit Input(const InputSource& source);
  ~Input();

  // Of a zip's member, "ZIP:MEMBER".
  const std::string& name() const { return name_; }
  // Shows a progress bar from now on, if the size is known.
  void show_progress();

  // Null unless the file is a zip, of which nothing has been read. Reading it gives its only member, or fails.
  std::shared_ptr<const Zip> zip();

  // Appends what has come, which may be nothing. False at the end. It waits at most once, but for what libarchive
  // reads.
  bool read(Buffer& into);
  bool would_block() const;

 private:
  bool read_stored(Buffer& into);
  bool recognise_format();
  void open_member(const std::string& member);
  void count_expanded(size_t bytes);

  File file_;
  std::string name_;
  Buffer stored_;  // as the file or the unpacker gave it; the bytes from `used_` on are still to be handed out
  size_t used_ = 0;
  uint64_t position_ = 0, expanded_ = 0;
  bool recognised_ = false, decompressed_ = false, ended_ = false;
  bool more_output_ = false;  // whether the decompressor may hold output back
  std::shared_ptr<const Zip> zip_;
  std::unique_ptr<Unpacker> unpacker_;
  std::unique_ptr<Decompressor> decompressor_;
  std::unique_ptr<ProgressMeter> progress_;
};

}  // namespace nmt::inline base
