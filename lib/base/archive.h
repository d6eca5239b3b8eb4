// What libarchive does for us: it unpacks xz, bzip2 and lz4 streams, and unpacks and packs zip files.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

struct archive;

namespace nmt::inline base {

class Zip {
 public:
  // `start` is what has been read of the file. A zip has its index at the end, so a pipe is copied to memory, up to
  // 1 GiB.
  Zip(File& file, std::string_view start);

  const File& file() const { return file_; }
  // Without folders.
  const std::vector<std::string>& members() const { return members_; }
  bool has(std::string_view member) const;
  bool is_workbook() const { return has("xl/workbook.xml"); }
  // Of Word, LibreOffice and the like.
  bool is_other_document() const { return !is_workbook() && (has("[Content_Types].xml") || has("mimetype")); }
  // The members but for licences, read-me files and what macOS adds.
  std::vector<std::string> data_members() const;
  // The first of those, for a message.
  std::string listing() const;

 private:
  File file_;
  std::vector<std::string> members_;
};

class Unpacker {
 public:
  // A compressed stream, of which `start` has been read. The file must outlive the object, as must the zip.
  Unpacker(File& file, std::string_view start);
  // Stands before the first member.
  explicit Unpacker(const Zip& zip);
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;

  // Moves on to a zip's next member. False at the end.
  bool next_member(std::string& name);
  // 0 means the end.
  size_t read(std::span<char> buffer);
  // How much of the file has been read.
  uint64_t bytes_taken() const { return taken_; }

 private:
  void open();
  size_t fetch();
  void check(int64_t status) const;

  const File& file_;
  File* stream_ = nullptr;  // null for a zip, which is read at `position_`
  std::string block_;
  uint64_t position_ = 0, taken_ = 0;
  std::exception_ptr failure_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
};

struct ZipMember {
  std::string name, bytes;
};

// The same members always give the same bytes.
std::string pack_zip(std::span<const ZipMember> members);

}  // namespace nmt::inline base
