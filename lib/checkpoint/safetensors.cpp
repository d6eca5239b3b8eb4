#include "checkpoint/safetensors.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <mutex>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "base/activity.h"
#include "base/rounding.h"
#include "base/version.h"
#include "device/half.h"

namespace nmt::checkpoint {
namespace {

using Json = nlohmann::json;

constexpr const char* checksums_field = "nmt.checksums";
constexpr const char* header_checksum_field = "nmt.header_checksum";
constexpr size_t hash_digits = 16;
constexpr uint64_t max_header_bytes = 32 << 20;

uint64_t element_bytes(const std::string& dtype) {
  return dtype == "F32" ? 4 : dtype == "BF16" || dtype == "F16" ? 2 : dtype == "U8" || dtype == "I8" ? 1 : 0;
}

// Sets the digits of the header's own checksum to zeros, which is how they are hashed, and returns their place.
size_t blank_header_checksum(std::string& header) {
  const std::string key = fmt::format("\"{}\":\"", header_checksum_field);
  const size_t found = header.find(key);
  if (found == std::string::npos || found + key.size() + hash_digits > header.size()) return std::string::npos;
  header.replace(found + key.size(), hash_digits, hash_digits, '0');
  return found + key.size();
}

uint64_t count_in(const Json& value) {
  if (!value.is_number_unsigned() || value.get<uint64_t>() >= uint64_t{1} << 48) fail("a size is out of range");
  return value.get<uint64_t>();
}

TensorInfo parse_tensor(const std::string& name, const Json& entry) {
  TensorInfo tensor{name, entry.at("dtype").get<std::string>()};
  double elements = 1;
  for (const Json& size : entry.at("shape")) {
    elements *= static_cast<double>(tensor.shape.emplace_back(count_in(size)));
    if (elements == 0 || elements > 0x1p46) fail("a size is out of range");
  }
  tensor.offset = count_in(entry.at("data_offsets").at(0));
  if (element_bytes(tensor.dtype) > 0 && count_in(entry.at("data_offsets").at(1)) != tensor.offset + tensor.bytes()) {
    fail("a tensor's type, shape and size disagree");
  }
  return tensor;
}

template <class T>
void append_widened(std::string_view bytes, std::vector<float>& values) {
  const size_t start = values.size(), count = bytes.size() / sizeof(T);
  values.resize(start + count);
  if constexpr (std::is_same_v<T, float>) {
    if (count > 0) std::memcpy(&values[start], bytes.data(), count * sizeof(float));
    return;
  }
  for (size_t i = 0; i < count; ++i) {
    T value;
    std::memcpy(&value, bytes.data() + i * sizeof(T), sizeof(T));
    values[start + i] = device::widen(value);
  }
}

[[noreturn]] void fail_checksum(const std::string& path, const TensorInfo& tensor) {
  fail_damaged(path, fmt::format("{} fails its checksum", tensor.name));
}

// In blocks of a fixed size, which the compiler makes into vectors.
void scale_bytes(float* __restrict to, const int8_t* __restrict bytes, size_t count, float scale) {
  constexpr size_t block = 16;
  for (; count >= block; count -= block, to += block, bytes += block) {
    for (size_t i = 0; i < block; ++i) to[i] = scale * static_cast<float>(bytes[i]);
  }
  for (size_t i = 0; i < count; ++i) to[i] = scale * static_cast<float>(bytes[i]);
}

}  // namespace

void fail_damaged(const std::string& path, std::string_view what) {
  throw DamagedFile(fmt::format("{} is damaged: {}; copy it again, or use an earlier checkpoint", path, what));
}

uint64_t TensorInfo::elements() const {
  uint64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

uint64_t TensorInfo::bytes() const { return elements() * element_bytes(dtype); }

void append_floats(const std::string& dtype, std::string_view bytes, std::vector<float>& values) {
  const auto append = dtype == "F32"    ? append_widened<float>
                      : dtype == "BF16" ? append_widened<device::Bf16>
                                        : append_widened<device::F16>;
  append(bytes, values);
}

bool is_shallow_json(std::string_view text, int most) {
  int depth = 0;
  bool quoted = false;
  for (size_t at = 0; at < text.size() && depth <= most; ++at) {
    const char byte = text[at];
    if (byte == '"') quoted = !quoted;
    if (byte == '\\') ++at;
    if (!quoted) depth += byte == '[' || byte == '{' ? 1 : byte == ']' || byte == '}' ? -1 : 0;
  }
  return depth <= most;
}

std::string SafetensorsHeader::read_text(const File& file) {
  uint64_t length = 0;
  if (file.size() > sizeof length) file.read_at(0, writable_bytes_of(std::span(&length, 1)));
  if (length < 2 || length > max_header_bytes) return "";
  if (sizeof length + length > file.size()) fail("it is truncated");
  std::string text(length, '\0');
  file.read_at(sizeof length, text);
  return text;
}

// The parser's callback could limit the depth too, but with one it takes time in the square of the tensors.
SafetensorsHeader::SafetensorsHeader(std::string json) : text(std::move(json)) {
  if (!is_shallow_json(text, 4)) fail("its header is nested too deeply");
  try {
    const Json entries = Json::parse(text);
    if (entries.contains("__metadata__")) metadata = entries.at("__metadata__").get<Fields>();
    // A later format may describe its tensors in another way.
    if (metadata.contains(format_version_field) &&
        integer_field(metadata, format_version_field, 1, INT32_MAX) > checkpoint_format_version)
      return;
    for (const auto& [name, entry] : entries.items()) {
      if (name != "__metadata__") tensors.push_back(parse_tensor(name, entry));
    }
  } catch (const Json::exception&) {
    fail("its header is malformed");
  }
  std::sort(tensors.begin(), tensors.end(), [](const auto& a, const auto& b) { return a.offset < b.offset; });
}

SafetensorsWriter::SafetensorsWriter(File& file, std::vector<TensorInfo> tensors, Fields metadata)
    : file_(file), tensors_(std::move(tensors)), metadata_(std::move(metadata)) {
  // The checksums are not known yet, but their length is; finish() writes the header again.
  file_.write(header());
}

std::string SafetensorsWriter::header() const {
  Json json;
  std::string checksums;
  uint64_t offset = 0;
  for (const TensorInfo& tensor : tensors_) {
    json[tensor.name] = {
        {"dtype", tensor.dtype}, {"shape", tensor.shape}, {"data_offsets", {offset, offset + tensor.bytes()}}};
    offset += tensor.bytes();
    checksums += format_hash(tensor.checksum);
  }
  Json& metadata = json["__metadata__"] = metadata_;
  const bool sealed = metadata_.contains(format_version_field);
  if (sealed) metadata.update({{checksums_field, checksums}, {header_checksum_field, format_hash(0)}});
  std::string text = json.dump(-1, ' ', false, Json::error_handler_t::replace);
  // A checkpoint's data begins on a cache line, as it may be multiplied where it lies.
  constexpr int64_t length_bytes = sizeof(uint64_t);
  text.resize(round_up(length_bytes + std::ssize(text), sealed ? 64 : 8) - length_bytes, ' ');
  if (sealed) {
    const size_t place = blank_header_checksum(text);
    text.replace(place, hash_digits, format_hash(hash_bytes(text)));
  }
  const uint64_t length = text.size();
  return std::string(bytes_of(std::span(&length, 1))) + text;
}

void SafetensorsWriter::append(std::string_view bytes) {
  while (!bytes.empty()) {
    TensorInfo& tensor = tensors_.at(current_);
    const std::string_view part = bytes.substr(0, std::min<uint64_t>(tensor.bytes() - written_, 4 << 20));
    hash_.add(part);
    file_.write(part);
    note_activity();
    bytes.remove_prefix(part.size());
    written_ += part.size();
    if (written_ < tensor.bytes()) continue;
    tensor.checksum = std::exchange(hash_, {}).value();
    written_ = 0;
    ++current_;
  }
}

void SafetensorsWriter::finish() {
  if (current_ != tensors_.size()) fail("internal error: {} would lack tensors", file_.name());
  file_.write_at(0, header());
}

SafetensorsReader::SafetensorsReader(const std::string& path)
    : file_(File::open_for_reading(path)), file_bytes_(file_.size()) {
  std::optional<SafetensorsHeader> header;
  try {
    if (std::string text = SafetensorsHeader::read_text(file_); !text.empty()) header.emplace(std::move(text));
  } catch (const Error& error) {
    fail_damaged(path, error.what());
  }
  if (!header)
    throw DamagedFile(fmt::format("{} is not a checkpoint, or is damaged; give a file that nmt-train wrote", path));
  if (!header->metadata.contains(format_version_field)) {
    throw DamagedFile(
        fmt::format("{} is damaged, or was not written by nmt-tools; give a file that nmt-train wrote, or for a "
                    "Hugging Face model run nmt-ckpt import on its folder",
                    path));
  }
  take_header(std::move(*header));
}

void SafetensorsReader::take_header(SafetensorsHeader header) {
  data_start_ = header.data_start();
  metadata_ = std::move(header.metadata);
  tensors_ = std::move(header.tensors);
  const int64_t version = integer_field(metadata_, format_version_field, 1, INT32_MAX);
  const bool intact = blank_header_checksum(header.text) != std::string::npos &&
                      metadata_[header_checksum_field] == format_hash(hash_bytes(header.text));
  try {
    check_format_version(path(), "checkpoint", version, checkpoint_format_version);
  } catch (const Error& error) {
    // Every version checks its header alike, so a version number that a bit flip has raised can be told apart.
    if (!intact)
      throw DamagedFile(fmt::format("{}, unless the file is damaged, as its checksum suggests", error.what()));
    throw;
  }

  if (!intact) fail_damaged(path(), "its header fails its checksum");
  const std::string& checksums = metadata_[checksums_field];
  if (checksums.size() != hash_digits * tensors_.size()) fail_damaged(path(), "it lacks checksums");
  uint64_t end = 0;
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (tensors_[i].bytes() == 0) fail_damaged(path(), "a tensor has an unknown type");
    if (tensors_[i].offset != end) fail_damaged(path(), "its tensors overlap or leave a hole");
    end += tensors_[i].bytes();
    std::from_chars(&checksums[i * hash_digits], &checksums[(i + 1) * hash_digits], tensors_[i].checksum, 16);
    index_[tensors_[i].name] = i;
  }
  if (data_start_ + end != file_bytes_) {
    fail_damaged(path(), data_start_ + end > file_bytes_ ? "it is truncated" : "it is longer than its header says");
  }
}

const TensorInfo* SafetensorsReader::find(const std::string& name) const {
  const auto found = index_.find(name);
  return found == index_.end() ? nullptr : &tensors_[found->second];
}

void SafetensorsReader::read(const TensorInfo& tensor, const std::function<void(std::string_view)>& take) const {
  StreamHash hash;
  std::string block;
  for (uint64_t done = 0; done < tensor.bytes(); done += block.size()) {
    block.resize(std::min<uint64_t>(tensor.bytes() - done, element_bytes(tensor.dtype) * most_floats_a_part / 2));
    file_.read_at(data_start_ + tensor.offset + done, block);
    hash.add(block);
    take(block);
    note_activity();
  }
  if (hash.value() != tensor.checksum) fail_checksum(path(), tensor);
}

std::string SafetensorsReader::read_bytes(const TensorInfo& tensor) const {
  std::string bytes;
  read(tensor, [&](std::string_view block) { bytes += block; });
  return bytes;
}

void SafetensorsReader::read_floats(const TensorInfo& tensor, std::vector<float>& values) const {
  values.clear();
  values.reserve(tensor.elements());
  read_floats(tensor, [&](std::span<const float> part) { values.insert(values.end(), part.begin(), part.end()); });
}

void SafetensorsReader::read_floats(const TensorInfo& tensor, const FloatSink& take) const {
  if (tensor.dtype == "U8") fail_damaged(path(), fmt::format("{} does not hold numbers", tensor.name));
  if (tensor.dtype == "I8") return read_scaled(tensor, take);
  std::vector<float> values;
  read(tensor, [&](std::string_view block) {
    values.clear();
    append_floats(tensor.dtype, block, values);
    take(values);
  });
}

std::shared_ptr<const char> SafetensorsReader::map(const TensorInfo& tensor) const {
  static std::mutex mutex;
  if (const std::scoped_lock lock(mutex); !mapping_) mapping_ = file_.map(file_bytes_);
  const std::string_view bytes(mapping_.get() + data_start_ + tensor.offset, tensor.bytes());
  StreamHash hash;
  hash.add(bytes);
  if (hash.value() != tensor.checksum) fail_checksum(path(), tensor);
  note_activity();
  return {mapping_, bytes.data()};
}

std::vector<float> SafetensorsReader::read_scales(const TensorInfo& matrix) const {
  const TensorInfo* const found = find(scales_name(matrix.name));
  if (matrix.shape.size() != 2 || found == nullptr || found->dtype != "F32" ||
      found->shape != std::vector{matrix.shape[0]})
    fail_damaged(path(), fmt::format("{} lacks a scale for each row", matrix.name));
  std::vector<float> scales;
  read_floats(*found, scales);
  return scales;
}

void SafetensorsReader::read_scaled(const TensorInfo& matrix, const FloatSink& take) const {
  const std::vector<float> scales = read_scales(matrix);
  std::vector<float> values;
  const auto cols = static_cast<size_t>(matrix.shape[1]);
  size_t done = 0;
  read(matrix, [&](std::string_view block) {
    values.resize(block.size());
    for (size_t at = 0, count = 0; at < block.size(); at += count, done += count) {
      count = std::min(block.size() - at, cols - done % cols);
      scale_bytes(&values[at], reinterpret_cast<const int8_t*>(&block[at]), count, scales[done / cols]);
    }
    take(values);
  });
}

void SafetensorsReader::verify() const {
  for (const TensorInfo& tensor : tensors_) read(tensor, [](std::string_view) {});
}

}  // namespace nmt::checkpoint
