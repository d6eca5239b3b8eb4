#include "convert/foreign_weights.h"

#include <algorithm>
#include <set>

#include "convert/json_file.h"
#include "convert/torch_file.h"
#include "text/unicode.h"

namespace nmt::convert {
namespace {

constexpr auto part_size = static_cast<uint64_t>(checkpoint::most_floats_a_part);

std::vector<ForeignTensor> list_safetensors(const File& file) {
  std::string text = checkpoint::SafetensorsHeader::read_text(file);
  if (text.empty()) fail("it is not a safetensors file");
  const checkpoint::SafetensorsHeader header(std::move(text));
  std::vector<ForeignTensor> tensors;
  for (const checkpoint::TensorInfo& stored : header.tensors) {
    ForeignTensor& tensor = tensors.emplace_back(ForeignTensor{stored});
    tensor.offset += header.data_start();
    if (tensor.offset + tensor.bytes() > file.size()) fail("it is truncated");
  }
  return tensors;
}

std::set<std::string> list_shards(const JsonFile& index) {
  return index.read([&](const Json& root) {
    std::set<std::string> names;
    for (const Json& name : root.at("weight_map")) names.insert(name.get<std::string>());
    for (const std::string& name : names) {
      if (name.find('/') != std::string::npos)
        fail("{} names {}, which is not in its folder", index.path(), text::quote(name));
    }
    return names;
  });
}

bool lies_row_by_row(const ForeignTensor& tensor) {
  int64_t step = 1;
  for (size_t i = tensor.strides.size(); i-- > 0; step *= tensor.shape[i]) {
    if (tensor.shape[i] > 1 && tensor.strides[i] != step) return false;
  }
  return true;
}

}  // namespace

ForeignTensor transposed(ForeignTensor tensor) {
  if (tensor.shape.size() != 2) return tensor;
  if (tensor.strides.empty()) tensor.strides = {tensor.shape[1], 1};
  std::ranges::reverse(tensor.shape);
  std::ranges::reverse(tensor.strides);
  if (lies_row_by_row(tensor)) tensor.strides.clear();
  return tensor;
}

ForeignWeights::ForeignWeights(const std::string& folder) {
  const auto add = [&](const std::string& name) {
    add_file(join_path(folder, name), name.ends_with(".safetensors") ? list_safetensors : list_torch_tensors,
             "download it again, or save the model as safetensors");
  };
  for (const std::string whole : {"model.safetensors", "pytorch_model.bin"}) {
    if (path_exists(join_path(folder, whole))) {
      add(whole);
    } else if (const JsonFile index(folder, whole + ".index.json"); index.exists()) {
      for (const std::string& name : list_shards(index)) add(name);
    }
    if (!files_.empty()) return;
  }
  fail("{} has neither model.safetensors nor pytorch_model.bin; download all the files of the model", folder);
}

void ForeignWeights::add_file(const std::string& path, const Lister& list, std::string_view cure) {
  const File& file = files_.emplace_back(File::open_for_reading(path));
  std::string start(std::min<uint64_t>(file.size(), 32), '\0');
  file.read_at(0, start);
  refuse_git_pointer(path, start);
  try {
    for (ForeignTensor& tensor : list(file)) {
      tensor.file = files_.size() - 1;
      if (lies_row_by_row(tensor)) tensor.strides.clear();
      if (!tensors_.emplace(tensor.name, tensor).second) fail("{} is there twice", text::quote(tensor.name));
    }
  } catch (const Error& error) {
    fail("{} cannot be read: {}; {}", path, error.what(), cure);
  }
}

const ForeignTensor* ForeignWeights::find(const std::string& name) const {
  const auto found = tensors_.find(name);
  return found == tensors_.end() ? nullptr : &found->second;
}

void ForeignWeights::read_stored(const ForeignTensor& tensor, uint64_t first, uint64_t count,
                                 const checkpoint::FloatSink& take) const {
  const bool in_bytes = tensor.scale != 0;
  if (tensor.dtype != "F32" && tensor.dtype != "F16" && tensor.dtype != "BF16" && !in_bytes) {
    fail("{} has {} in the type {}; give a model in fp32, fp16 or bf16", files_[tensor.file].name(), tensor.name,
         text::quote(tensor.dtype));
  }
  const uint64_t element_bytes = tensor.dtype == "F32" ? 4 : in_bytes ? 1 : 2;
  std::string bytes;
  std::vector<float> values;
  for (uint64_t done = 0; done < count; done += part_size) {
    bytes.resize(std::min(count - done, part_size) * element_bytes);
    files_[tensor.file].read_at(tensor.offset + (first + done) * element_bytes, bytes);
    values.clear();
    if (!in_bytes) checkpoint::append_floats(tensor.dtype, bytes, values);
    for (size_t i = 0; in_bytes && i < bytes.size(); ++i)
      values.push_back(tensor.scale * static_cast<float>(static_cast<int8_t>(bytes[i])));
    take(values);
  }
}

const std::vector<float>& ForeignWeights::gathered(const ForeignTensor& tensor) {
  for (const auto& [known, values] : gathered_) {
    if (known == tensor.name) return values;
  }
  if (gathered_.size() == 2) gathered_.erase(gathered_.begin());
  if (tensor.shape.size() != 2 || tensor.strides[0] != 1) {
    fail("{} has {} neither by rows nor by columns; save the model as safetensors", files_[tensor.file].name(),
         tensor.name);
  }
  const int64_t rows = tensor.shape[0], cols = tensor.shape[1];
  std::vector<float> values(rows * cols);
  for (int64_t col = 0; col < cols; ++col) {
    int64_t row = 0;
    read_stored(tensor, col * tensor.strides[1], rows, [&](std::span<const float> part) {
      for (const float value : part) values[row++ * cols + col] = value;
    });
  }
  return gathered_.emplace_back(tensor.name, std::move(values)).second;
}

void ForeignWeights::read(const ForeignTensor& tensor, uint64_t first, uint64_t count,
                          const checkpoint::FloatSink& take) {
  if (tensor.strides.empty()) return read_stored(tensor, first, count, take);
  const std::span<const float> values = gathered(tensor);
  for (uint64_t done = 0; done < count; done += part_size)
    take(values.subspan(first + done, std::min(count - done, part_size)));
}

bool ForeignWeights::are_equal(const ForeignTensor& a, const ForeignTensor& b) {
  if (a.shape != b.shape) return false;
  if (a.file == b.file && a.offset == b.offset && a.strides == b.strides) return true;
  bool equal = true;
  std::vector<float> own;
  for (uint64_t first = 0; equal && first < a.elements(); first += part_size) {
    const uint64_t count = std::min(a.elements() - first, part_size);
    read(a, first, count, [&](std::span<const float> part) { own.assign(part.begin(), part.end()); });
    read(b, first, count, [&](std::span<const float> part) { equal = std::ranges::equal(own, part); });
  }
  return equal;
}

}  // namespace nmt::convert
