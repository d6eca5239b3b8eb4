#include "convert/torch_file.h"

#include "text/unicode.h"

namespace nmt::convert {
namespace {

using Kind = Pickle::Kind;

constexpr uint64_t most_pickle_bytes = 16 << 20;
constexpr size_t most_name_bytes = 256, most_entries = 1 << 17;

// The numbers that one or more tensors are views of.
struct Storage {
  std::string dtype;
  int64_t element_bytes = 0, elements = 0;

  uint64_t bytes() const { return elements * element_bytes; }
};

Storage storage_of(const std::string& type, int64_t elements) {
  static const std::map<std::string, std::pair<const char*, int>> types{
      {"torch.FloatStorage", {"F32", 4}},  {"torch.HalfStorage", {"F16", 2}}, {"torch.BFloat16Storage", {"BF16", 2}},
      {"torch.DoubleStorage", {"F64", 8}}, {"torch.LongStorage", {"I64", 8}}, {"torch.IntStorage", {"I32", 4}},
      {"torch.CharStorage", {"I8", 1}},    {"torch.ByteStorage", {"U8", 1}},  {"torch.BoolStorage", {"BOOL", 1}}};
  if (!types.contains(type)) fail("it holds a {}, which is no known type", text::quote(type));
  return {types.at(type).first, types.at(type).second, elements};
}

int64_t size_in(const Pickle& pickle, const Pickle::Value& sequence, size_t index) {
  const int64_t size = pickle.item(sequence, index, Kind::integer).integer;
  if (size < 0 || size > int64_t{1} << 40) fail("a size is out of range");
  return size;
}

const std::string& name_in(const Pickle& pickle, const Pickle::Value& sequence, size_t index) {
  const std::string& name = pickle.item(sequence, index, Kind::text).text;
  if (name.size() > most_name_bytes || !text::is_valid_utf8(name)) fail("a name is too long, or is not text");
  return name;
}

// The reference is to ("storage", type, key, device, size). Returns the key too.
std::pair<std::string, Storage> storage_at(const Pickle& pickle, const Pickle::Value& reference) {
  const Pickle::Value& fields = pickle.item(reference, 0, Kind::sequence);
  if (fields.items.size() > 5 && pickle.kind_of(fields, 5) != Kind::other) fail("it is from before PyTorch 0.4");
  return {name_in(pickle, fields, 2), storage_of(pickle.item(fields, 1, Kind::name).text, size_in(pickle, fields, 4))};
}

// `call` is _rebuild_tensor_v2(storage, offset, shape, strides, ...). An empty tensor gives nothing.
std::optional<ForeignTensor> tensor_of(const Pickle& pickle, const std::string& name, const Pickle::Value& call,
                                       const std::map<std::string, Extent>& extents) {
  const Pickle::Value& arguments = pickle.item(call, 1, Kind::sequence);
  const auto [key, storage] = storage_at(pickle, pickle.item(arguments, 0, Kind::reference));
  const Pickle::Value &shape = pickle.item(arguments, 2, Kind::sequence),
                      &strides = pickle.item(arguments, 3, Kind::sequence);
  if (shape.items.size() > 8) fail("{} has too many dimensions", name);

  ForeignTensor tensor{{.name = name,
                        .dtype = storage.dtype,
                        .offset = static_cast<uint64_t>(size_in(pickle, arguments, 1) * storage.element_bytes)}};
  auto last = static_cast<double>(size_in(pickle, arguments, 1));
  double elements = 1;
  for (size_t i = 0; i < shape.items.size(); ++i) {
    const auto size = static_cast<double>(tensor.shape.emplace_back(size_in(pickle, shape, i)));
    last += (size - 1) * static_cast<double>(tensor.strides.emplace_back(size_in(pickle, strides, i)));
    elements *= size;
  }
  if (elements == 0) return std::nullopt;
  if (std::max(last + 1, elements) > static_cast<double>(storage.elements)) fail("{} lies outside its storage", name);
  const auto extent = extents.find(key);
  if (extent == extents.end() || extent->second.bytes != storage.bytes())
    fail("the data of {} is missing or cut short", name);
  tensor.offset += extent->second.offset;
  return tensor;
}

}  // namespace

TorchFile::TorchFile(const File& file, Pickle::Names names) {
  read_member(file, {0, file.size()}, 2) == "PK" ? open_zip(file, names) : open_legacy(file, names);
}

// The members are FOLDER/data.pkl and FOLDER/data/KEY.
void TorchFile::open_zip(const File& file, Pickle::Names names) {
  std::string pickle;
  for (const auto& [path, extent] : list_stored_members(file)) {
    const std::string name = path.substr(path.find('/') + 1);
    if (name == "data.pkl") pickle = read_member(file, extent, most_pickle_bytes);
    if (name == "byteorder" && read_member(file, extent, 3) == "big") fail("it is from a big-endian machine");
    if (name.starts_with("data/")) extents_[name.substr(5)] = extent;
  }
  std::string_view bytes = pickle;
  pickle_.emplace(bytes, names);
}

// Five pickles: a magic number, a version, notes on the machine, the contents, and the keys of the storages. Then each
// storage in that order, as a count of 8 bytes and its numbers.
void TorchFile::open_legacy(const File& file, Pickle::Names names) {
  const std::string start = read_member(file, {0, file.size()}, most_pickle_bytes);
  if (start.substr(0, 32).find("\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19") == std::string::npos)
    fail("torch.save() did not write it");
  std::string_view bytes = start;
  for (int skipped = 0; skipped < 3; ++skipped) Pickle{bytes};
  std::map<std::string, Storage> storages;
  for (const Pickle::Value& value : pickle_.emplace(bytes, names).values()) {
    if (value.kind == Kind::reference) storages.insert(storage_at(pickle(), value));
  }
  const Pickle keys(bytes);
  const Pickle::Value& order = keys.root(Kind::sequence);
  uint64_t offset = start.size() - bytes.size();
  for (size_t i = 0; i < order.items.size(); ++i) {
    const auto storage = storages.find(name_in(keys, order, i));
    if (storage == storages.end()) fail("it has data that no tensor uses");
    const Extent extent{offset + 8, storage->second.bytes()};
    offset = extent.offset + extent.bytes;
    if (offset > file.size()) break;
    extents_[storage->first] = extent;
  }
}

std::vector<ForeignTensor> TorchFile::tensors_in(const Pickle::Value& dictionary) const {
  if (dictionary.items.size() > most_entries) fail("it has too many tensors");
  std::vector<ForeignTensor> tensors;
  for (size_t i = 0; i < dictionary.items.size(); i += 2) {
    const Pickle::Value* call = &pickle().item(dictionary, i + 1, Kind::call);
    if (pickle().item(*call, 0, Kind::name).text.ends_with("parameter"))
      call = &pickle().item(pickle().item(*call, 1, Kind::sequence), 0, Kind::call);
    if (const auto tensor = tensor_of(pickle(), name_in(pickle(), dictionary, i), *call, extents_))
      tensors.push_back(*tensor);
  }
  return tensors;
}

std::vector<ForeignTensor> list_torch_tensors(const File& file) {
  const TorchFile opened(file, Pickle::Names::of_tensors);
  return opened.tensors_in(opened.pickle().root(Kind::dictionary));
}

}  // namespace nmt::convert
