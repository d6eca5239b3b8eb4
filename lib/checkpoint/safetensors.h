// Safetensors files, with a format version and checksums in their metadata. See nmt-checkpoint(5).
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/atomic_file.h"
#include "base/error.h"
#include "base/fields.h"
#include "base/hash.h"

namespace nmt::checkpoint {

constexpr int checkpoint_format_version = 1;

// A file that is not what was written. An earlier checkpoint may stand in for it.
struct DamagedFile : Error {
  using Error::Error;
};

[[noreturn]] void fail_damaged(const std::string& path, std::string_view what);

struct TensorInfo {
  std::string name;
  std::string dtype;  // F32, BF16, F16 or U8
  std::vector<int64_t> shape;
  // Only when read:
  uint64_t offset = 0;
  uint64_t checksum = 0;

  uint64_t elements() const;
  uint64_t bytes() const;
};

// The file appears whole, at commit(), or not at all.
class SafetensorsWriter {
 public:
  SafetensorsWriter(const std::string& path, std::vector<TensorInfo> tensors, Fields metadata);

  // The bytes of the tensors, in their order, in pieces of any size.
  void append(std::string_view bytes);
  void commit();

 private:
  std::string header() const;

  AtomicFile output_;
  std::vector<TensorInfo> tensors_;
  Fields metadata_;
  size_t current_ = 0;
  uint64_t written_ = 0;  // of the current tensor
  StreamHash hash_;
};

// Trusts no length or offset. Throws DamagedFile.
class SafetensorsReader {
 public:
  // Reads and checks only the header.
  explicit SafetensorsReader(const std::string& path);

  const std::string& path() const { return file_.name(); }
  uint64_t file_bytes() const { return file_bytes_; }
  const Fields& metadata() const { return metadata_; }
  // In the order of their data.
  const std::vector<TensorInfo>& tensors() const { return tensors_; }
  // Null if there is none.
  const TensorInfo* find(const std::string& name) const;

  // Each checks the checksum.
  std::string read_bytes(const TensorInfo& tensor) const;
  void read_floats(const TensorInfo& tensor, std::vector<float>& values) const;
  void verify() const;

 private:
  void parse_header(std::string text);
  void read(const TensorInfo& tensor, const std::function<void(std::string_view)>& take) const;

  File file_;
  uint64_t file_bytes_, data_start_ = 0;
  Fields metadata_;
  std::vector<TensorInfo> tensors_;
  std::map<std::string, size_t> index_;
};

}  // namespace nmt::checkpoint
