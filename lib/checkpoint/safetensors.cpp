#include "checkpoint/safetensors.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/activity.h"
#include "base/version.h"
#include "device/half.h"

namespace nmt::checkpoint {
namespace {

using Json = nlohmann::json;

constexpr const char* version_field = "nmt.format_version";
constexpr const char* checksums_field = "nmt.checksums";
constexpr const char* header_checksum_field = "nmt.header_checksum";
constexpr size_t hash_digits = 16;
constexpr uint64_t max_header_bytes = 32 << 20;

uint64_t element_bytes(const std::string& dtype) {
  return dtype == "F32" ? 4 : dtype == "BF16" || dtype == "F16" ? 2 : dtype == "U8" ? 1 : 0;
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
  if (element_bytes(tensor.dtype) == 0 || count_in(entry.at("data_offsets").at(1)) != tensor.offset + tensor.bytes()) {
    fail("a tensor's type, shape and size disagree");
  }
  return tensor;
}

template <class T>
void append_widened(std::string_view bytes, std::vector<float>& values) {
  const size_t start = values.size(), count = bytes.size() / sizeof(T);
  values.resize(start + count);
  for (size_t i = 0; i < count; ++i) {
    T value;
    std::memcpy(&value, bytes.data() + i * sizeof(T), sizeof(T));
    values[start + i] = device::widen(value);
  }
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

SafetensorsWriter::SafetensorsWriter(const std::string& path, std::vector<TensorInfo> tensors, Fields metadata)
    : output_(path), tensors_(std::move(tensors)), metadata_(std::move(metadata)) {
  // The checksums are not known yet, but their length is; commit() writes the header again.
  output_.file().write(header());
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
  metadata[version_field] = std::to_string(checkpoint_format_version);
  metadata[checksums_field] = checksums;
  metadata[header_checksum_field] = format_hash(0);
  std::string text = json.dump(-1, ' ', false, Json::error_handler_t::replace);
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const size_t place = blank_header_checksum(text);
  text.replace(place, hash_digits, format_hash(hash_bytes(text)));
  const uint64_t length = text.size();
  return std::string(bytes_of(std::span(&length, 1))) + text;
}

void SafetensorsWriter::append(std::string_view bytes) {
  while (!bytes.empty()) {
    TensorInfo& tensor = tensors_.at(current_);
    const std::string_view part = bytes.substr(0, std::min<uint64_t>(tensor.bytes() - written_, 4 << 20));
    hash_.add(part);
    output_.file().write(part);
    note_activity();
    bytes.remove_prefix(part.size());
    written_ += part.size();
    if (written_ < tensor.bytes()) continue;
    tensor.checksum = std::exchange(hash_, {}).value();
    written_ = 0;
    ++current_;
  }
}

void SafetensorsWriter::commit() {
  if (current_ != tensors_.size()) fail("internal error: {} would lack tensors", output_.file().name());
  output_.file().write_at(0, header());
  output_.commit();
}

SafetensorsReader::SafetensorsReader(const std::string& path)
    : file_(File::open_for_reading(path)), file_bytes_(file_.size()) {
  uint64_t length = 0;
  if (file_bytes_ > sizeof length) file_.read_at(0, writable_bytes_of(std::span(&length, 1)));
  if (length < 2 || length > max_header_bytes) {
    throw DamagedFile(fmt::format("{} is not a checkpoint, or is damaged; give a file that nmt-train wrote", path));
  }
  data_start_ = sizeof length + length;
  if (data_start_ > file_bytes_) fail_damaged(path, "it is truncated");
  std::string text(length, '\0');
  file_.read_at(sizeof length, text);
  parse_header(std::move(text));
}

void SafetensorsReader::parse_header(std::string text) {
  const auto shallow = [](int depth, Json::parse_event_t, const Json&) {
    if (depth > 4) fail("it is nested too deeply");
    return true;
  };
  int64_t version = 0;
  bool intact = false;
  try {
    const Json json = Json::parse(text, shallow);
    if (json.contains("__metadata__")) metadata_ = json.at("__metadata__").get<Fields>();
    if (!metadata_.contains(version_field)) {
      throw DamagedFile(
          fmt::format("{} is damaged, or was not written by nmt-tools; give a file that nmt-train wrote", path()));
    }
    version = integer_field(metadata_, version_field, 1, INT32_MAX);
    intact = blank_header_checksum(text) != std::string::npos &&
             text_field(metadata_, header_checksum_field) == format_hash(hash_bytes(text));
    if (version <= checkpoint_format_version) {
      if (!intact) fail("its header fails its checksum");
      for (const auto& [name, entry] : json.items()) {
        if (name != "__metadata__") tensors_.push_back(parse_tensor(name, entry));
      }
    }
  } catch (const DamagedFile&) {
    throw;
  } catch (const Error& error) {
    fail_damaged(path(), error.what());
  } catch (const Json::exception&) {
    fail_damaged(path(), "its header is malformed");
  }
  try {
    check_format_version(path(), "checkpoint", version, checkpoint_format_version);
  } catch (const Error& error) {
    // Every version checks its header alike, so a version number that a bit flip has raised can be told apart.
    if (!intact)
      throw DamagedFile(fmt::format("{}, unless the file is damaged, as its checksum suggests", error.what()));
    throw;
  }

  std::sort(tensors_.begin(), tensors_.end(), [](const auto& a, const auto& b) { return a.offset < b.offset; });
  const std::string& checksums = metadata_[checksums_field];
  if (checksums.size() != hash_digits * tensors_.size()) fail_damaged(path(), "it lacks checksums");
  uint64_t end = 0;
  for (size_t i = 0; i < tensors_.size(); ++i) {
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
    block.resize(std::min<uint64_t>(tensor.bytes() - done, 256 << 10));
    file_.read_at(data_start_ + tensor.offset + done, block);
    hash.add(block);
    take(block);
    note_activity();
  }
  if (hash.value() != tensor.checksum) fail_damaged(path(), fmt::format("{} fails its checksum", tensor.name));
}

std::string SafetensorsReader::read_bytes(const TensorInfo& tensor) const {
  std::string bytes;
  read(tensor, [&](std::string_view block) { bytes += block; });
  return bytes;
}

void SafetensorsReader::read_floats(const TensorInfo& tensor, std::vector<float>& values) const {
  if (tensor.dtype == "U8") fail_damaged(path(), fmt::format("{} does not hold numbers", tensor.name));
  const auto append = tensor.dtype == "F32"    ? append_widened<float>
                      : tensor.dtype == "BF16" ? append_widened<device::Bf16>
                                               : append_widened<device::F16>;
  values.clear();
  values.reserve(tensor.elements());
  read(tensor, [&](std::string_view block) { append(block, values); });
}

void SafetensorsReader::verify() const {
  for (const TensorInfo& tensor : tensors_) read(tensor, [](std::string_view) {});
}

}  // namespace nmt::checkpoint
