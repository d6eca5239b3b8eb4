#include "base/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <clocale>

#include "base/error.h"

namespace nmt::inline base {
namespace {

constexpr size_t archive_block_size = 256 << 10, most_members = 10000;

File seekable_copy(File& file, std::string_view start) {
  const bool is_seekable = lseek(file.descriptor(), 0, SEEK_CUR) == static_cast<off_t>(start.size());
  File copy(is_seekable ? fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0) : memfd_create("zip", MFD_CLOEXEC), file.name());
  if (copy.descriptor() < 0) fail_system("read", file.name());
  std::string block(archive_block_size, '\0');
  for (uint64_t size = 0; !is_seekable && !start.empty(); start = {block.data(), file.read_some(block)}) {
    size += start.size();
    if (size > 1 << 30) fail("{} is over the limit of 1 GiB for a zip in a pipe; save it, and name it", file.name());
    copy.write(start);
  }
  return copy;
}

// The library converts names to the thread's locale, and loses those that do not fit.
locale_t locale_of_names() {
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  return utf8;
}

bool is_about_the_data(std::string path) {
  std::ranges::transform(path, path.begin(), [](unsigned char byte) { return static_cast<char>(std::tolower(byte)); });
  const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
  return name.starts_with('.') || name.starts_with("readme") || name.starts_with("license") ||
         name.starts_with("licence") || name.starts_with("_about");
}

}  // namespace

Zip::Zip(File& file, std::string_view start) : file_(seekable_copy(file, start)) {
  Unpacker unpacker(*this);
  for (std::string name; unpacker.next_member(name);) {
    if (members_.size() == most_members) fail("{} is over the limit of 10,000 files; unpack it", file_.name());
    members_.push_back(name);
  }
}

bool Zip::has(std::string_view member) const { return std::ranges::count(members_, member) > 0; }

std::vector<std::string> Zip::data_members() const {
  std::vector<std::string> data = members_;
  std::erase_if(data, is_about_the_data);
  return data.empty() ? members_ : data;
}

std::string Zip::listing() const {
  const std::vector<std::string> data = data_members();
  std::string text;
  for (size_t i = 0; i < std::min<size_t>(data.size(), 7); ++i)
    text += (i == 0 ? "" : ", ") + (i < 6 ? data[i] : "...");
  return text.empty() ? "no file" : text;
}

Unpacker::Unpacker(File& file, std::string_view start)
    : file_(file), stream_(&file), block_(start), archive_(archive_read_new(), archive_read_free) {
  open();
  archive_entry* entry = nullptr;
  check(archive_read_next_header(archive_.get(), &entry));
}

Unpacker::Unpacker(const Zip& zip) : file_(zip.file()), archive_(archive_read_new(), archive_read_free) { open(); }

void Unpacker::open() {
  archive* const handle = archive_.get();
  if (handle == nullptr) throw std::bad_alloc();
  if (stream_ != nullptr) {
    archive_read_support_filter_xz(handle);
    archive_read_support_filter_bzip2(handle);
    archive_read_support_filter_lz4(handle);
    archive_read_support_format_raw(handle);
  } else {
    archive_read_support_format_zip_seekable(handle);
    archive_read_set_seek_callback(handle, [](archive*, void* data, la_int64_t offset, int whence) -> la_int64_t {
      auto& self = *static_cast<Unpacker*>(data);
      const int64_t from = whence == SEEK_END ? lseek(self.file_.descriptor(), 0, SEEK_END) : 0;
      self.position_ = (whence == SEEK_CUR ? self.position_ : from) + offset;
      return from < 0 ? ARCHIVE_FATAL : static_cast<la_int64_t>(self.position_);
    });
  }
  // No exception may pass through the library's C frames.
  archive_read_set_read_callback(handle, [](archive*, void* data, const void** bytes) -> la_ssize_t {
    auto& self = *static_cast<Unpacker*>(data);
    try {
      const size_t count = self.fetch();
      *bytes = self.block_.data();
      return static_cast<la_ssize_t>(count);
    } catch (...) {
      self.failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  });
  archive_read_set_callback_data(handle, this);
  check(archive_read_open1(handle));
}

size_t Unpacker::fetch() {
  if (stream_ == nullptr) {
    const uint64_t size = file_.size();
    block_.resize(std::min<uint64_t>(archive_block_size, size - std::min(size, position_)));
    file_.read_at(position_, block_);
    position_ += block_.size();
  } else if (taken_ > 0) {
    block_.resize(archive_block_size);
    block_.resize(stream_->read_some(block_));
  }
  taken_ += block_.size();
  return block_.size();
}

void Unpacker::check(int64_t status) const {
  if (failure_) std::rethrow_exception(failure_);
  if (status >= 0) return;
  const char* const cause = archive_error_string(archive_.get());
  fail("{} is truncated or damaged ({}); copy or download it again", file_.name(),
       cause != nullptr ? cause : "bad data");
}

bool Unpacker::next_member(std::string& name) {
  for (;;) {
    archive_entry* entry = nullptr;
    const locale_t usual = uselocale(locale_of_names());
    const int status = archive_read_next_header(archive_.get(), &entry);
    const char* const path = status == ARCHIVE_OK || status == ARCHIVE_WARN ? archive_entry_pathname(entry) : nullptr;
    uselocale(usual);
    if (status == ARCHIVE_EOF) return false;
    check(status == ARCHIVE_WARN ? ARCHIVE_OK : status);
    if (archive_entry_is_encrypted(entry) != 0) fail("{} is encrypted; unpack it first", file_.name());
    name = path != nullptr ? path : "?";
    if (archive_entry_filetype(entry) == AE_IFREG) return true;
  }
}

size_t Unpacker::read(std::span<char> buffer) {
  const la_ssize_t count = archive_read_data(archive_.get(), buffer.data(), buffer.size());
  check(count);
  // The library takes a damaged header of a further stream for the end.
  if (count == 0 && stream_ != nullptr && static_cast<uint64_t>(archive_filter_bytes(archive_.get(), -1)) < taken_)
    fail("{} is truncated or damaged after a whole stream; copy or download it again", file_.name());
  return static_cast<size_t>(count);
}

std::string pack_zip(std::span<const ZipMember> members) {
  // Deflate adds under a thousandth to what it cannot shorten. A name is written twice, each time with a header.
  size_t room = 1024, used = 0;
  for (const auto& [name, bytes] : members) room += bytes.size() + bytes.size() / 1000 + 2 * name.size() + 512;
  std::string zip(room, '\0');
  const std::unique_ptr<archive, int (*)(archive*)> writer(archive_write_new(), archive_write_free);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
  if (!writer || !entry) throw std::bad_alloc();
  const auto check = [&](int64_t status) {
    if (status < 0 && status != ARCHIVE_WARN) fail("cannot make a zip: {}", std::strerror(archive_errno(writer.get())));
  };
  check(archive_write_set_format_zip(writer.get()));
  check(archive_write_open_memory(writer.get(), zip.data(), zip.size(), &used));
  for (const auto& [name, bytes] : members) {
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), std::ssize(bytes));
    const locale_t usual = uselocale(locale_of_names());
    const int status = archive_write_header(writer.get(), entry.get());
    uselocale(usual);
    check(status);
    check(archive_write_data(writer.get(), bytes.data(), bytes.size()));
  }
  check(archive_write_close(writer.get()));
  zip.resize(used);
  return zip;
}

}  // namespace nmt::inline base
