#include "formats/xml/xml_stream.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "formats/format.h"
#include "text/scan.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

// Room for a pair of references.
constexpr size_t longest_repair = 32;

// Removes a numeric reference from the front of the text, if there is one.
std::optional<uint32_t> take_number(std::string_view& text) {
  if (!text.starts_with("&#")) return std::nullopt;
  const bool is_hex = text.starts_with("&#x");
  const char* const last = text.data() + text.size();
  uint32_t code = 0;
  const auto [end, error] = std::from_chars(text.data() + (is_hex ? 3 : 2), last, code, is_hex ? 16 : 10);
  if (error != std::errc() || end == last || *end != ';') return std::nullopt;
  text = {end + 1, last};
  return code;
}

// Translation tools write references to control characters, and to the halves of UTF-16 pairs. This mends what stands
// at `at`, keeping its size, and returns where that ends.
size_t mend(Buffer& buffer, size_t at) {
  const auto is_forbidden = [](uint32_t code) {
    return (code < ' ' && code != '\t' && code != '\n' && code != '\r') || (code >> 11) == 0x1B ||
           (code >> 1) == 0x7FFF;
  };
  const std::string_view start = buffer.view().substr(at, longest_repair);
  std::string_view rest = start;
  std::optional<uint32_t> code = take_number(rest);
  if (!code) {
    code = static_cast<unsigned char>(rest[0]);
    rest.remove_prefix(1);
  }
  std::string mended(start.size() - rest.size(), ' ');
  if (std::string_view after = rest; (*code >> 10) == 0x36) {
    if (const uint32_t low = take_number(after).value_or(0); (low >> 10) == 0x37)
      mended = fmt::format("&#x{:0{}X};", 0x10000 + ((*code & 0x3FF) << 10) + (low & 0x3FF),
                           start.size() - after.size() - 4);
  }
  if (is_forbidden(*code)) mended.copy(buffer.data() + at, mended.size());
  return at + mended.size();
}

// Mends all that begins before `limit`, and returns where that ends. A NUL stays, as it is a sign of damage.
size_t mend_all(Buffer& buffer, size_t limit) {
  size_t at = 0;
  while (at < limit) {
    const text::Bytes16 bytes = text::load16(buffer.data() + at), next = text::load16(buffer.data() + at + 1);
    const text::Bytes16 controls = (bytes > 0) & (bytes < ' ') & (bytes != '\t') & (bytes != '\n') & (bytes != '\r');
    const uint32_t found = text::lane_bits(controls | ((bytes == '&') & (next == '#')));
    at = std::min(limit, at + std::countr_zero(found | 1U << 16));
    if (found != 0 && at < limit) at = mend(buffer, at);
  }
  return at;
}

}  // namespace

std::unique_ptr<text::Charset> xml_charset_of(text::BlockReader& reader) {
  const std::string declared = declared_xml_encoding(sample_of(reader));
  return reader.encoding().empty() ? text::declared_charset(declared, reader.name()) : nullptr;
}

XmlStream::XmlStream(std::unique_ptr<text::BlockReader> reader, const XmlVisitor& visitor)
    : reader_(std::move(reader)), charset_(xml_charset_of(*reader_)), parser_(name(), visitor, text::max_line_bytes) {}

bool XmlStream::parse_more() {
  if (ended_) return false;
  std::string_view bytes = reader_->take_bytes();
  ended_ = bytes.empty();
  if (ended_ && !begun_) return false;
  while (!begun_ && bytes.starts_with(text::byte_order_mark)) bytes.remove_prefix(text::byte_order_mark.size());
  begun_ = true;
  (charset_ ? undecoded_ : text_).append(bytes);
  if (charset_) undecoded_.remove_prefix(charset_->convert(undecoded_.view(), text_, ended_));
  const size_t ready = mend_all(text_, ended_ ? text_.size() : text_.size() - std::min(text_.size(), longest_repair));
  parser_.parse(text_.view().substr(0, ready), ended_);
  text_.remove_prefix(ready);
  return true;
}

}  // namespace nmt::formats
