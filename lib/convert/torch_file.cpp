#include "convert/torch_file.h"

#include <archive.h>
#include <archive_entry.h>

#include <memory>

#include "convert/pickle.h"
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
};

// A tensor whose `offset` still counts from the start of its storage.
struct View {
  ForeignTensor tensor;
  std::string storage;
};

struct Contents {
  std::vector<View> views;
  std::map<std::string, Storage> storages;
};

struct Extent {
  uint64_t offset, bytes;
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

// `call` is _rebuild_tensor_v2(storage, offset, shape, strides, ...), and the storage ("storage", type, key, device,
// size).
void add_view(Contents& contents, const Pickle& pickle, const std::string& name, const Pickle::Value& call) {
  const Pickle::Value& arguments = pickle.item(call, 1, Kind::sequence);
  const Pickle::Value& reference = pickle.item(pickle.item(arguments, 0, Kind::reference), 0, Kind::sequence);
  const Pickle::Value &shape = pickle.item(arguments, 2, Kind::sequence),
                      &strides = pickle.item(arguments, 3, Kind::sequence);
  if (reference.items.size() > 5 && pickle.kind_of(reference, 5) != Kind::other) fail("it is from before PyTorch 0.4");
  if (shape.items.size() > 8) fail("{} has too many dimensions", name);
  const std::string& key = name_in(pickle, reference, 2);
  const Storage& storage =
      contents.storages
          .emplace(key, storage_of(pickle.item(reference, 1, Kind::name).text, size_in(pickle, reference, 4)))
          .first->second;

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
  if (elements == 0) return;
  if (std::max(last + 1, elements) > static_cast<double>(storage.elements)) fail("{} lies outside its storage", name);
  contents.views.push_back({std::move(tensor), key});
}

Contents read_contents(std::string_view& bytes) {
  const Pickle pickle(bytes);
  const Pickle::Value& dictionary = pickle.root(Kind::dictionary);
  if (dictionary.items.size() > most_entries) fail("it has too many tensors");
  Contents contents;
  for (size_t i = 0; i < dictionary.items.size(); i += 2) {
    const Pickle::Value* call = &pickle.item(dictionary, i + 1, Kind::call);
    if (pickle.item(*call, 0, Kind::name).text.ends_with("parameter"))
      call = &pickle.item(pickle.item(*call, 1, Kind::sequence), 0, Kind::call);
    add_view(contents, pickle, name_in(pickle, dictionary, i), *call);
  }
  return contents;
}

std::vector<ForeignTensor> locate(const Contents& contents, const std::map<std::string, Extent>& extents,
                                  uint64_t file_bytes) {
  std::vector<ForeignTensor> tensors;
  for (const View& view : contents.views) {
    const Storage& storage = contents.storages.at(view.storage);
    const auto extent = extents.find(view.storage);
    const uint64_t bytes = storage.elements * storage.element_bytes;
    if (extent == extents.end() || extent->second.bytes != bytes || extent->second.offset + bytes > file_bytes)
      fail("the data of {} is missing or cut short", view.tensor.name);
    tensors.emplace_back(view.tensor).offset += extent->second.offset;
  }
  return tensors;
}

// The entries are FOLDER/data.pkl and FOLDER/data/KEY, not compressed. Each is read through once, for its CRC.
std::vector<ForeignTensor> list_zip(const File& file) {
  const std::unique_ptr<archive, int (*)(archive*)> zip(archive_read_new(), archive_read_free);
  const auto check = [&](int64_t status) {
    if (status >= 0) return;
    const char* reason = archive_error_string(zip.get());
    fail("its zip archive is damaged or cut short ({})",
         text::repair_utf8(reason != nullptr ? reason : "no reason given"));
  };
  check(archive_read_support_format_zip_seekable(zip.get()));
  check(archive_read_open_fd(zip.get(), file.descriptor(), 1 << 16));
  std::string pickle, block(1 << 18, '\0');
  std::map<std::string, Extent> extents;
  archive_entry* entry = nullptr;
  for (int status = 0; (status = archive_read_next_header(zip.get(), &entry)) != ARCHIVE_EOF;) {
    // It warns of a folder's name that the locale cannot spell.
    if (status != ARCHIVE_WARN) check(status);
    const std::string path = archive_entry_pathname(entry) != nullptr ? archive_entry_pathname(entry) : "";
    const std::string name = path.substr(path.find('/') + 1);
    if (std::string_view(archive_format_name(zip.get())).find("(uncompressed)") == std::string_view::npos)
      fail("it has been compressed, which torch.save() never does");
    Extent extent{static_cast<uint64_t>(archive_filter_bytes(zip.get(), 0)), 0};
    for (int64_t count = 0; (count = archive_read_data(zip.get(), block.data(), block.size())) != 0;
         extent.bytes += count) {
      check(count);
      if (name == "data.pkl" && pickle.size() < most_pickle_bytes) pickle.append(block, 0, count);
      if (name == "byteorder" && block.starts_with("big")) fail("it is from a big-endian machine");
    }
    if (name.starts_with("data/")) extents[name.substr(5)] = extent;
  }
  std::string_view bytes = pickle;
  return locate(read_contents(bytes), extents, file.size());
}

// Five pickles: a magic number, a version, notes on the machine, the tensors, and the keys of the storages. Then each
// storage in that order, as a count of 8 bytes and its numbers.
std::vector<ForeignTensor> list_legacy(const File& file) {
  std::string start(std::min(file.size(), most_pickle_bytes), '\0');
  file.read_at(0, start);
  if (start.substr(0, 32).find("\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19") == std::string::npos)
    fail("torch.save() did not write it");
  std::string_view bytes = start;
  for (int skipped = 0; skipped < 3; ++skipped) Pickle{bytes};
  const Contents contents = read_contents(bytes);
  const Pickle keys(bytes);
  const Pickle::Value& order = keys.root(Kind::sequence);
  std::map<std::string, Extent> extents;
  uint64_t offset = start.size() - bytes.size();
  for (size_t i = 0; i < order.items.size() && offset < file.size(); ++i) {
    const auto storage = contents.storages.find(name_in(keys, order, i));
    if (storage == contents.storages.end()) fail("it has data that no tensor uses");
    const Extent extent{offset + 8, static_cast<uint64_t>(storage->second.elements * storage->second.element_bytes)};
    extents[storage->first] = extent;
    offset = extent.offset + extent.bytes;
  }
  return locate(contents, extents, file.size());
}

}  // namespace

std::vector<ForeignTensor> list_torch_tensors(const File& file) {
  std::string magic(std::min<uint64_t>(file.size(), 2), '\0');
  file.read_at(0, magic);
  return magic == "PK" ? list_zip(file) : list_legacy(file);
}

}  // namespace nmt::convert
