#include "convert/stored_zip.h"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <memory>

#include "base/error.h"
#include "text/unicode.h"

namespace nmt::convert {
namespace {

// Numbers with their sizes in bytes, the lowest byte first.
std::string packed(std::initializer_list<std::pair<uint64_t, int>> fields) {
  std::string bytes;
  for (const auto& [value, size] : fields) {
    for (int i = 0; i < size; ++i) bytes += static_cast<char>(value >> (8 * i));
  }
  return bytes;
}

}  // namespace

std::map<std::string, Extent> list_stored_members(const File& file) {
  constexpr size_t most_members = 1 << 17;
  const std::unique_ptr<archive, int (*)(archive*)> zip(archive_read_new(), archive_read_free);
  const auto check = [&](int64_t status) {
    if (status >= 0) return;
    const char* reason = archive_error_string(zip.get());
    fail("its zip archive is damaged or cut short ({})",
         text::repair_utf8(reason != nullptr ? reason : "no reason given"));
  };
  check(archive_read_support_format_zip_seekable(zip.get()));
  check(archive_read_open_fd(zip.get(), file.descriptor(), 1 << 16));
  std::string block(1 << 18, '\0');
  std::map<std::string, Extent> members;
  archive_entry* entry = nullptr;
  for (int status = 0; (status = archive_read_next_header(zip.get(), &entry)) != ARCHIVE_EOF;) {
    // It warns of a folder's name that the locale cannot spell.
    if (status != ARCHIVE_WARN) check(status);
    if (members.size() == most_members) fail("it has too many tensors");
    if (std::string_view(archive_format_name(zip.get())).find("(uncompressed)") == std::string_view::npos)
      fail("it has been compressed, which neither PyTorch nor Marian does");
    Extent extent{static_cast<uint64_t>(archive_filter_bytes(zip.get(), 0)), 0};
    for (int64_t count = 0; (count = archive_read_data(zip.get(), block.data(), block.size())) != 0;
         extent.bytes += count)
      check(count);
    if (extent.offset + extent.bytes > file.size()) fail("its zip archive is cut short");
    members[archive_entry_pathname(entry) != nullptr ? archive_entry_pathname(entry) : ""] = extent;
  }
  return members;
}

std::string read_member(const File& file, const Extent& member, uint64_t most) {
  std::string bytes(std::min(member.bytes, most), '\0');
  file.read_at(member.offset, bytes);
  return bytes;
}

void StoredZipWriter::add(const std::string& name, std::string_view bytes) {
  constexpr uint64_t version = 20, first_day = 0x21;
  const uint64_t crc = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  // The version, flags, method, time and date; the CRC and both sizes; the sizes of the name and of further fields.
  const std::string entry = packed(
      {{version, 2}, {0, 6}, {first_day, 2}, {crc, 4}, {bytes.size(), 4}, {bytes.size(), 4}, {name.size(), 2}, {0, 2}});
  const std::string header = "PK\3\4" + entry + name;
  directory_ += "PK\1\2" + packed({{version, 2}}) + entry + std::string(10, '\0') + packed({{offset_, 4}}) + name;
  offset_ += header.size() + bytes.size();
  if (offset_ > UINT32_MAX || ++count_ > UINT16_MAX)
    fail("the model is over the 4 GB that a .npz file can hold; trim it first");
  sink_(header);
  sink_(bytes);
}

void StoredZipWriter::finish() {
  sink_(directory_ + "PK\5\6" +
        packed({{0, 4}, {count_, 2}, {count_, 2}, {directory_.size(), 4}, {offset_, 4}, {0, 2}}));
}

}  // namespace nmt::convert
