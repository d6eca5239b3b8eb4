// Safetensors files, with a format version and checksums in their metadata. See nmt-checkpoint(5).
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/fields.h"
#include "base/file.h"
#include "base/hash.h"

namespace nmt::checkpoint {

constexpr int checkpoint_format_version = 5;
constexpr const char* format_version_field = "nmt.format_version";

// A file that is not what was written. An earlier checkpoint may stand in for it.
struct DamagedFile : Error {
  using Error::Error;
};

[[noreturn]] void fail_damaged(const std::string& path, std::string_view what);

struct TensorInfo {
  std::string name;
  std::string dtype;  // F32, BF16, F16, I8 or U8
  std::vector<int64_t> shape;
  // Only when read:
  uint64_t offset = 0;
  uint64_t checksum = 0;

  uint64_t elements() const;
  uint64_t bytes() const;
};

// A matrix of the type I8 stands for its bytes times the scale of their row. The scales are an F32 tensor of this name.
inline std::string scales_name(const std::string& matrix) { return "scales." + matrix; }

constexpr int64_t most_floats_a_part = 128 << 10;
// Takes the next values of a tensor, up to that many.
using FloatSink = std::function<void(std::span<const float>)>;

// Appends the numbers that `bytes` hold in the type F32, BF16 or F16.
void append_floats(const std::string& dtype, std::string_view bytes, std::vector<float>& values);

// Whether JSON has at most `most` brackets open at once. Checking that before parsing bounds the parser's memory.
bool is_shallow_json(std::string_view text, int most);

// The header of any safetensors file, ours or not.
struct SafetensorsHeader {
  std::string text;
  Fields metadata;
  std::vector<TensorInfo> tensors;  // in the order of their data

  // Empty if the file does not begin as such a file does. Throws Error if it is cut short.
  static std::string read_text(const File& file);
  // Throws Error. A tensor of a type that TensorInfo does not list has no bytes().
  explicit SafetensorsHeader(std::string json);

  uint64_t data_start() const { return sizeof(uint64_t) + text.size(); }
};

class SafetensorsWriter {
 public:
  // Metadata with a format_version_field is that of a checkpoint, and gets checksums.
  SafetensorsWriter(File& file, std::vector<TensorInfo> tensors, Fields metadata);

  // The bytes of the tensors, in their order, in pieces of any size.
  void append(std::string_view bytes);
  void finish();
  // What the file begins with. It changes only by the checksums.
  std::string header() const;

 private:
  File& file_;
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
  void read_floats(const TensorInfo& tensor, const FloatSink& take) const;
  // Its bytes where they lie in the file, which is mapped once for all tensors. Any threads may call this at once.
  std::shared_ptr<const char> map(const TensorInfo& tensor) const;
  // Those of a matrix of the type I8.
  std::vector<float> read_scales(const TensorInfo& matrix) const;
  void verify() const;

 private:
  void take_header(SafetensorsHeader header);
  void read(const TensorInfo& tensor, const std::function<void(std::string_view)>& take) const;
  void read_scaled(const TensorInfo& matrix, const FloatSink& take) const;

  File file_;
  uint64_t file_bytes_, data_start_ = 0;
  Fields metadata_;
  std::vector<TensorInfo> tensors_;
  std::map<std::string, size_t> index_;
  mutable std::shared_ptr<const char> mapping_;
};

}  // namespace nmt::checkpoint
