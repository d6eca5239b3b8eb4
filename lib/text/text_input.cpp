#include "text/text_input.h"

#include <algorithm>

#include "base/error.h"
#include "text/charset.h"
#include "text/unicode.h"

namespace nmt::text {
namespace {

using namespace std::string_view_literals;

// What a sample would hold if it were UTF-16 with the high byte of each unit at offset `high`.
struct Utf16Evidence {
  size_t units = 0;
  size_t ascii = 0;
  size_t alphabetic = 0;  // below U+2000, where the alphabets are
  size_t line_feeds = 0;

  Utf16Evidence(std::string_view sample, size_t high) : units(sample.size() / 2) {
    for (size_t at = 0; at < 2 * units; at += 2) {
      const auto top = static_cast<unsigned char>(sample[at + high]);
      const auto bottom = static_cast<unsigned char>(sample[at + 1 - high]);
      ascii += top == 0 && bottom >= '\t' && bottom < 0x7F;
      alphabetic += top < 0x20;
      line_feeds += top == 0 && bottom == '\n';
    }
  }
};

// UTF-16 has a NUL in every space and line end, but a stray NUL in UTF-8 or Latin-1 must not pass for that.
bool is_convincing(const Utf16Evidence& evidence, std::string_view sample) {
  const auto line_feed_bytes = static_cast<size_t>(std::count(sample.begin(), sample.end(), '\n'));
  if (evidence.ascii == 0) return false;
  if (valid_utf8_prefix(sample) + 3 < sample.size()) {
    return (evidence.line_feeds > 0 && 2 * evidence.line_feeds >= line_feed_bytes) ||
           (evidence.ascii > 1 && 50 * evidence.ascii >= evidence.units);
  }
  if (line_feed_bytes > 0 && evidence.line_feeds == 0) return false;
  return sample.ends_with("\n\0"sv) || (evidence.ascii > 1 && 5 * evidence.alphabetic > 3 * evidence.units);
}

// A pipe may deliver its first bytes a few at a time. A typed line must not wait for more, though.
bool is_enough_to_tell(std::string_view start) {
  return start.size() >= 1024 || (start.find('\n') != std::string_view::npos && start.size() >= 2) || start == "\n";
}

// Empty for UTF-8, and for whatever else has no mark.
std::string unicode_form(std::string_view sample) {
  if (sample.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (sample.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (sample.starts_with("\xFF\xFE")) return "UTF-16LE";
  return sample.starts_with("\xFE\xFF") ? "UTF-16BE" : "";
}

std::string unmarked_utf16(std::string_view sample) {
  if (sample.find('\0') == std::string_view::npos) return "";
  const Utf16Evidence little(sample, 1), big(sample, 0);
  const auto weight = [](const Utf16Evidence& seen) {
    return std::pair(seen.line_feeds, seen.ascii + seen.alphabetic);
  };
  const bool is_little = weight(little) >= weight(big);
  if (!is_convincing(is_little ? little : big, sample)) return "";
  return is_little ? "UTF-16LE" : "UTF-16BE";
}

}  // namespace

TextInput::TextInput(const InputSource& source, std::string encoding)
    : input_(source), encoding_(std::move(encoding)) {}

TextInput::~TextInput() = default;

void TextInput::choose_encoding() {
  chosen_ = true;
  const std::string_view sample = pending_.view().substr(0, 16384);
  if (sample.size() > 262 && sample.substr(257).starts_with("ustar") && sample[99] == '\0') {
    fail("{} is a tar archive; unpack it, and name the files inside", name());
  }
  if (const std::string marked = unicode_form(sample); !marked.empty()) {
    encoding_ = marked;
  } else if (sample.starts_with(byte_order_mark)) {
    encoding_ = "UTF-8";
  } else if (encoding_.empty()) {
    encoding_ = unmarked_utf16(sample);
  }
  if (!encoding_.empty() && encoding_ != "UTF-8") charset_ = std::make_unique<Charset>(encoding_);
}

bool TextInput::read(Buffer& into) {
  if (chosen_ && !charset_) return input_.read(into);
  const bool more = input_.read(pending_);
  if (!chosen_) {
    if (more && !is_enough_to_tell(pending_.view())) return true;
    choose_encoding();
  }
  const size_t before = into.size();
  if (charset_) {
    pending_.remove_prefix(charset_->convert(pending_.view(), into, !more));
    if (!more && !pending_.empty())
      fail("{} ends inside a character of {}, so it is truncated; copy it again", name(), encoding_);
  } else {
    into.append(pending_.view());
    pending_ = Buffer();
  }
  return more || into.size() > before;
}

}  // namespace nmt::text
