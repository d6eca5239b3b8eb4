#include "convert/marian/files.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/rounding.h"
#include "base/strings.h"
#include "convert/stored_zip.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::convert {
namespace {

constexpr uint64_t most_items = 1 << 16, most_name_bytes = 256, most_dimensions = 8, most_yaml_bytes = 1 << 20;
constexpr std::string_view npy_magic("\x93NUMPY\1\0", 8);

// An item that has `room` bytes for its data. Its type is empty if we do not know it.
struct Item {
  ForeignTensor tensor;
  uint64_t room;
  std::string stated_type;
};

// What follows a key in the Python dictionary that begins a .npy file, between two marks.
std::string_view npy_field(std::string_view header, std::string_view key, char open, char close) {
  const size_t at = header.find(key);
  std::string_view rest = at == std::string_view::npos ? "" : header.substr(at + key.size());
  text::take_until(rest, open);
  return text::take_until(rest, close);
}

Item npy_item(const File& file, const std::string& name, const Extent& member) {
  const std::string start = read_member(file, member, 10);
  if (start.size() < 10 || !start.starts_with(npy_magic)) fail("{} is not an array of NumPy", text::quote(name));
  const uint64_t size = 10 + static_cast<uint8_t>(start[8]) + 256 * static_cast<uint8_t>(start[9]);
  if (size > member.bytes) fail("{} is cut short", text::quote(name));
  const std::string header = read_member(file, member, size);
  Item item{{{.name = name, .offset = member.offset + size}},
            member.bytes - size,
            std::string(npy_field(header, "'descr':", '\'', '\''))};
  item.tensor.dtype = item.stated_type == "<f4" ? "F32" : item.stated_type == "<f2" ? "F16" : "";
  for (std::string_view sizes = npy_field(header, "'shape':", '(', ')'); !sizes.empty();)
    item.tensor.shape.push_back(to_number<int32_t>(strip_front(text::take_until(sizes, ','), " ")).value_or(-1));
  if (contains(header, "'fortran_order': True") && item.tensor.shape.size() == 2)
    item.tensor.strides = {1, item.tensor.shape[0]};
  return item;
}

std::vector<Item> npz_items(const File& file) {
  std::vector<Item> items;
  for (const auto& [name, member] : list_stored_members(file))
    items.push_back(npy_item(file, name.substr(0, name.rfind(".npy")), member));
  return items;
}

class Cursor {
 public:
  explicit Cursor(const File& file) : file_(file), size_(file.size()) {}

  // Returns where the bytes begin.
  uint64_t skip(uint64_t bytes) {
    if (bytes > size_ - offset_) fail("it is cut short, or is not a model of Marian");
    return std::exchange(offset_, offset_ + bytes);
  }
  template <class T>
  std::vector<T> take(uint64_t count, uint64_t most) {
    if (count > most) fail("it is not a model of Marian");
    std::vector<T> values(count);
    file_.read_at(skip(count * sizeof(T)), writable_bytes_of(std::span(values)));
    return values;
  }
  uint64_t number() { return take<uint64_t>(1, 1)[0]; }

 private:
  const File& file_;
  uint64_t size_, offset_ = 0;
};

// A version and a count; four numbers for each item; all names; all shapes; some padding; and the data.
std::vector<Item> bin_items(const File& file) {
  // Firefox's fork of Marian has another number for intgemm8.
  const std::map<uint64_t, std::string> types{{0x404, "F32"}, {0x402, "F16"}, {0x4101, "I8"}, {0x10001, "I8"}};
  struct Header {
    uint64_t name_bytes, type, dimensions, data_bytes;
  };
  Cursor cursor(file);
  if (cursor.number() != 1) fail("it is not a model of Marian, or has a later version than 1");
  const std::vector<Header> headers = cursor.take<Header>(cursor.number(), most_items);
  std::vector<Item> items;
  for (const Header& header : headers) {
    const std::vector<char> name = cursor.take<char>(header.name_bytes, most_name_bytes);
    items.push_back({{{.name = {name.begin(), std::ranges::find(name, '\0')},
                       .dtype = types.contains(header.type) ? types.at(header.type) : ""}},
                     header.data_bytes,
                     fmt::format("{:#x}", header.type)});
  }
  for (size_t i = 0; i < items.size(); ++i) {
    const std::vector<int32_t> shape = cursor.take<int32_t>(headers[i].dimensions, most_dimensions);
    items[i].tensor.shape.assign(shape.begin(), shape.end());
  }
  cursor.skip(cursor.number());
  for (Item& item : items) item.tensor.offset = cursor.skip(item.room);
  return items;
}

// In 8 bits, the factor that made the bytes follows them, and all matrices but embeddings lie column by column.
ForeignTensor tensor_of(const File& file, const Item& item) {
  ForeignTensor tensor = item.tensor;
  const std::string name = text::quote(tensor.name);
  if (tensor.dtype.empty())
    fail("{} has the type {}, but only float32, float16 and intgemm8 can be imported", name,
         text::quote(item.stated_type));
  const bool in_bytes = tensor.dtype == "I8";
  double bytes = in_bytes ? 1 : tensor.dtype == "F16" ? 2 : 4;
  for (const int64_t size : tensor.shape) bytes *= size > 0 ? static_cast<double>(size) : HUGE_VAL;
  if (tensor.shape.size() > most_dimensions || bytes + (in_bytes ? sizeof(float) : 0) > static_cast<double>(item.room))
    fail("{} has a shape that does not fit its data", name);
  if (!in_bytes) return tensor;
  float factor = 0;
  file.read_at(tensor.offset + tensor.elements(), writable_bytes_of(std::span(&factor, 1)));
  if (!std::isnormal(factor) || tensor.shape.size() != 2) fail("{} is not a matrix with a factor", name);
  tensor.scale = 1 / factor;
  if (!tensor.name.ends_with("Wemb")) tensor.strides = {1, tensor.shape[0]};
  return tensor;
}

}  // namespace

std::vector<ForeignTensor> list_marian_tensors(const File& file, std::string& yaml) {
  std::vector<ForeignTensor> tensors;
  for (const Item& item : read_member(file, {0, file.size()}, 2) == "PK" ? npz_items(file) : bin_items(file)) {
    const std::string& name = item.tensor.name;
    if (name == marian_settings_item) {
      yaml = read_member(file, {item.tensor.offset, item.room}, most_yaml_bytes);
      yaml.resize(std::min(yaml.find('\0'), yaml.size()));
    } else if (!name.ends_with("_QuantMultA")) {  // how Firefox rounds activations, which we measure as they come
      tensors.push_back(tensor_of(file, item));
    }
  }
  if (yaml.empty()) fail("it lacks {}, which has a model's settings", marian_settings_item);
  return tensors;
}

std::string npy_file(std::string_view type, const std::vector<int64_t>& shape, std::string_view data) {
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", type,
                                   fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  header.resize(round_up(std::ssize(header) + 11, 16) - 11, ' ');
  header += '\n';
  return std::string(npy_magic) + static_cast<char>(header.size()) + '\0' + header + std::string(data);
}

}  // namespace nmt::convert
