#include "base/input.h"

#define ZLIB_CONST
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>

#include <array>

#include "base/error.h"

namespace nmt::inline base {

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

constexpr std::string_view gzip_magic = "\x1F\x8B";
constexpr std::string_view zstd_magic = "\x28\xB5\x2F\xFD";
constexpr std::string_view parallel_zstd_magic = "\x50\x2A\x4D\x18";

struct OtherFormat {
  std::string_view magic, complaint;
};

constexpr std::array<OtherFormat, 6> other_formats{{
    {"\xFD\x37zXZ", "is compressed with xz; pipe it through xzcat"},
    {"BZh91AY&SY", "is compressed with bzip2; pipe it through bzcat"},
    {"PK\x03\x04", "is a zip archive or a workbook; unpack it, or save it as CSV"},
    {"\xD0\xCF\x11\xE0", "is an Office document; save it as CSV or text"},
    {"\xDE\x12\x04\x95", "is a compiled gettext catalogue; pipe it through msgunfmt"},
    {"%PDF-1."sv, "is a PDF document; extract its text first"},
}};

// Whether more bytes are needed to tell. Ordinary text is told at once, so that a typed line is answered.
bool may_become_magic(std::string_view start) {
  const auto begins = [&](std::string_view magic) { return start.size() < magic.size() && magic.starts_with(start); };
  return begins(gzip_magic) || begins(zstd_magic) || begins(parallel_zstd_magic);
}

}  // namespace

bool is_regular_file(const std::string& path) {
  struct stat status {};
  // On some systems /dev/stdin and /dev/fd/N share their position with the descriptor.
  return !is_standard_input(path) && !path.starts_with("/dev/std") && !path.starts_with("/dev/fd/") &&
         stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

Input::Input(const std::string& path)
    : file_(is_standard_input(path) ? File::standard_input() : File::open_for_reading(path)) {
  // A wider pipe means fewer switches between the tools of a pipeline. On anything else this fails harmlessly.
  fcntl(file_.descriptor(), F_SETPIPE_SZ, 1 << 20);
}

Input::~Input() = default;

void Input::show_progress() { progress_ = std::make_unique<Progress>(file_.size()); }

bool Input::read_stored(Buffer& into) {
  if (ended_) return false;
  const size_t count = file_.read_some({into.room(read_size), read_size});
  into.advance(count);
  position_ += count;
  ended_ = count == 0;
  if (ended_) progress_.reset();
  if (progress_) progress_->update(position_);
  return !ended_;
}

void Input::recognise_format() {
  recognised_ = true;
  const std::string_view start = stored_.view();
  if (start.starts_with(gzip_magic)) decompressor_ = std::make_unique<Gzip>();
  if (start.starts_with(zstd_magic) || start.starts_with(parallel_zstd_magic)) decompressor_ = std::make_unique<Zstd>();
  for (const OtherFormat& format : other_formats) {
    if (start.starts_with(format.magic)) fail("{} {}", name(), format.complaint);
  }
}

bool Input::read(Buffer& into) {
  if (!recognised_) {
    if (read_stored(stored_) && may_become_magic(stored_.view())) return true;
    recognise_format();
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
  used_ = stored_.size() - rest.size();
  more_output_ = count == read_size;
  return true;
}

bool Input::would_block() const {
  if (ended_ || more_output_ || (recognised_ && used_ < stored_.size())) return false;
  pollfd request{file_.descriptor(), POLLIN, 0};
  return poll(&request, 1, 0) == 0;
}

}  // namespace nmt::inline base
