#include "base/input.h"

#define ZLIB_CONST
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>

#include "base/archive.h"
#include "base/error.h"

namespace nmt::inline base {

// libarchive is not used for these two: it never checks gzip's CRC, so it gives wrong text for a damaged file, and it
// refuses the windows of zstd --long.
class Decompressor {
 public:
  virtual ~Decompressor() = default;
  // Takes bytes from the front of `input`, and returns how many it wrote.
  virtual size_t run(std::string_view& input, std::span<char> output, const std::string& name) = 0;
  // Whether the input so far ends where a stream does.
  bool whole() const { return whole_; }

 protected:
  bool whole_ = false;
};

namespace {

using namespace std::string_view_literals;

constexpr size_t read_size = 256 << 10;

class Gzip : public Decompressor {
 public:
  Gzip() {
    constexpr int gzip_header = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_header) != Z_OK) throw std::bad_alloc();
  }
  ~Gzip() override { inflateEnd(&stream_); }

  size_t run(std::string_view& input, std::span<char> output, const std::string& name) override {
    if (whole_) {
      // Archivers pad with zeros. Anything else starts another stream.
      input.remove_prefix(std::min(input.find_first_not_of('\0'), input.size()));
      if (input.empty()) return 0;
      inflateReset(&stream_);
    }
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(output.data());
    stream_.avail_out = static_cast<uInt>(output.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
      fail("{} is damaged gzip data; copy or download it again", name);
    }
    whole_ = status == Z_STREAM_END;
    input.remove_prefix(input.size() - stream_.avail_in);
    return output.size() - stream_.avail_out;
  }

 private:
  z_stream stream_{};
};

class Zstd : public Decompressor {
 public:
  Zstd() {
    if (!context_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }

  size_t run(std::string_view& input, std::span<char> output, const std::string& name) override {
    if (whole_ && input.empty()) return 0;
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const size_t status = ZSTD_decompressStream(context_.get(), &to, &from);
    if (ZSTD_isError(status) != 0) {
      fail("{} cannot be read as zstd data ({}); copy it again, or unpack it with zstd -d", name,
           ZSTD_getErrorName(status));
    }
    whole_ = status == 0;
    input.remove_prefix(from.pos);
    return to.pos;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

enum class Packing : uint8_t { gzip, zstd, stream, zip, refused };

struct Signature {
  std::string_view magic;  // ? is any byte but LF
  Packing packing;
  std::string_view complaint;
};

constexpr std::string_view parquet_complaint =
    "is a Parquet table; convert it to JSON Lines with python3 -c \"import pandas, sys; "
    "pandas.read_parquet(sys.argv[1]).to_json(sys.stdout, orient='records', lines=True)\" FILE >FILE.jsonl";
constexpr std::string_view arrow_complaint = "is an Arrow table; save it as JSON Lines, as Dataset.to_json does";

constexpr std::array<Signature, 17> signatures{{
    {"\x1F\x8B", Packing::gzip},
    {"\x28\xB5\x2F\xFD", Packing::zstd},
    {"\x50\x2A\x4D\x18", Packing::zstd},
    {"\xFD\x37zXZ", Packing::stream},
    {"BZh?1AY&SY", Packing::stream},
    {"\x04\x22\x4D\x18", Packing::stream},
    {"PK\x03\x04", Packing::zip},
    {"PAR1\x15", Packing::refused, parquet_complaint},
    {"PAR1\0"sv, Packing::refused, parquet_complaint},
    {"ARROW1\0"sv, Packing::refused, arrow_complaint},
    {"\xFF\xFF\xFF\xFF", Packing::refused, arrow_complaint},
    {"7z\xBC\xAF", Packing::refused, "is a 7-Zip archive; unpack it"},
    {"Rar!\x1A", Packing::refused, "is a RAR archive; unpack it"},
    {"SQLite format 3\0"sv, Packing::refused, "is an SQLite database, as Trados memories are; export it as TMX"},
    {"\xD0\xCF\x11\xE0", Packing::refused, "is an old or encrypted Office document; save it as .xlsx, CSV or text"},
    {"\xDE\x12\x04\x95", Packing::refused, "is a compiled gettext catalogue; pipe it through msgunfmt"},
    {"%PDF-?.", Packing::refused, "is a PDF document; extract its text first"},
}};

// As far as both go. Ordinary text is told at once, so that a typed line is answered.
bool agrees(std::string_view start, std::string_view magic) {
  const auto same = [](char byte, char wanted) { return byte == wanted || (wanted == '?' && byte != '\n'); };
  return std::ranges::equal(start.substr(0, magic.size()), magic.substr(0, start.size()), same);
}

// Of what a decompressor gives.
void refuse_packed(std::string_view start, const std::string& name) {
  for (const auto& [magic, packing, complaint] : signatures) {
    if (start.size() >= magic.size() && agrees(start, magic))
      fail_at({name}, {}, "is compressed, and what it holds {}",
              complaint.empty() ? "is packed too; unpack it" : complaint);
  }
}

std::string only_member(const Zip& zip) {
  const std::string& name = zip.file().name();
  if (zip.is_workbook()) fail("{} is an Excel workbook; take its pairs with nmt-clean, naming it alone", name);
  if (zip.is_other_document()) fail("{} is an office document, but not .xlsx; save it as .xlsx, CSV or text", name);
  const std::vector<std::string> members = zip.data_members();
  if (members.size() != 1) fail("{} holds {}; unpack it, or pipe one file from unzip -p", name, zip.listing());
  return members[0];
}

}  // namespace

bool is_regular_file(const std::string& path) {
  struct stat status {};
  // On some systems /dev/stdin and /dev/fd/N share their position with the descriptor.
  return !is_standard_input(path) && !path.starts_with("/dev/std") && !path.starts_with("/dev/fd/") &&
         stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

Input::Input(const InputSource& source) : zip_(source.zip) {
  if (zip_) {
    open_member(source.path);
    return;
  }
  file_ = is_standard_input(source.path) ? File::standard_input() : File::open_for_reading(source.path);
  name_ = file_.name();
  // A wider pipe means fewer switches between the tools of a pipeline. On anything else this fails harmlessly.
  fcntl(file_.descriptor(), F_SETPIPE_SZ, 1 << 20);
}

Input::~Input() = default;

void Input::show_progress() { progress_ = std::make_unique<ProgressMeter>((zip_ ? zip_->file() : file_).size()); }

void Input::open_member(const std::string& member) {
  name_ = zip_->file().name() + ":" + member;
  unpacker_ = std::make_unique<Unpacker>(*zip_);
  for (std::string name; name != member;) {
    if (!unpacker_->next_member(name)) fail("{} is missing; copy or save the file again", name_);
  }
  recognised_ = ended_ = false;
}

void Input::count_expanded(size_t bytes) {
  expanded_ += bytes;
  if (expanded_ > 128 << 20 && expanded_ / 200 > position_)
    fail("{} expands beyond the limit of 200 times its size, as no real text does; to read it, unpack it", name_);
}

bool Input::read_stored(Buffer& into) {
  if (ended_) return false;
  const std::span<char> room(into.room(read_size), read_size);
  const size_t count = unpacker_ ? unpacker_->read(room) : file_.read_some(room);
  into.advance(count);
  position_ = unpacker_ ? unpacker_->bytes_taken() : position_ + count;
  if (unpacker_) count_expanded(count);
  ended_ = count == 0;
  if (ended_) progress_.reset();
  if (progress_) progress_->update(position_);
  return !ended_;
}

// Reads once, and returns whether that was enough. What an unpacker gives is recognised in its turn.
bool Input::recognise_format() {
  const bool more = read_stored(stored_);
  const std::string_view start = stored_.view();
  for (const auto& [magic, packing, complaint] : signatures) {
    if (!agrees(start, magic) || (start.size() < magic.size() && !more)) continue;
    if (start.size() < magic.size()) return false;
    if (packing == Packing::refused) fail("{} {}", name_, complaint);
    if (packing == Packing::gzip) decompressor_ = std::make_unique<Gzip>();
    if (packing == Packing::zstd) decompressor_ = std::make_unique<Zstd>();
    if (decompressor_) break;
    if (unpacker_) fail("{} is packed twice; unpack it", name_);
    if (packing == Packing::zip) zip_ = std::make_shared<Zip>(file_, start);
    if (packing == Packing::stream) unpacker_ = std::make_unique<Unpacker>(file_, start);
    stored_.clear();
    return recognised_ = packing == Packing::zip;
  }
  return recognised_ = true;
}

std::shared_ptr<const Zip> Input::zip() {
  while (!recognised_) recognise_format();
  return unpacker_ ? nullptr : zip_;
}

bool Input::read(Buffer& into) {
  if (!recognised_ && !recognise_format()) return true;
  if (zip_ && !unpacker_) {
    open_member(only_member(*zip_));
    return true;
  }
  if (!decompressor_) {
    if (stored_.empty()) return read_stored(into);
    into.append(stored_.view());
    stored_.clear();
    return true;
  }
  if (used_ == stored_.size() && !more_output_) {
    stored_.clear();
    used_ = 0;
    if (!read_stored(stored_)) {
      if (!decompressor_->whole()) fail("{} is truncated; copy or download it again", name());
      return false;
    }
  }
  std::string_view rest = stored_.view().substr(used_);
  const size_t count = decompressor_->run(rest, {into.room(read_size), read_size}, name());
  into.advance(count);
  if (count > 0 && !std::exchange(decompressed_, true)) refuse_packed(into.view().substr(into.size() - count), name_);
  count_expanded(count);
  used_ = stored_.size() - rest.size();
  more_output_ = count == read_size;
  return true;
}

bool Input::would_block() const {
  if (ended_ || zip_ || unpacker_ || more_output_ || (recognised_ && used_ < stored_.size())) return false;
  pollfd request{file_.descriptor(), POLLIN, 0};
  return poll(&request, 1, 0) == 0;
}

}  // namespace nmt::inline base
