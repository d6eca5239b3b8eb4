// Zip files that are not compressed, as PyTorch and Marian keep their tensors in. A member can be read where it lies.
#pragma once

#include <functional>
#include <map>

#include "base/file.h"

namespace nmt::convert {

struct Extent {
  uint64_t offset, bytes;
};

// By name. Each is read through once, for its CRC. Throws Error, which does not name the file.
std::map<std::string, Extent> list_stored_members(const File& file);
// Up to `most` bytes from its start.
std::string read_member(const File& file, const Extent& member, uint64_t most);

// Marian needs each member's size before its data, and nothing after it, which libarchive does not offer. Up to 4 GB.
class StoredZipWriter {
 public:
  using Sink = std::function<void(std::string_view)>;
  explicit StoredZipWriter(Sink sink) : sink_(std::move(sink)) {}

  void add(const std::string& name, std::string_view bytes);
  void finish();

 private:
  Sink sink_;
  std::string directory_;
  uint64_t offset_ = 0, count_ = 0;
};

}  // namespace nmt::convert
