#include "text/text_input.h"

#include "base/error.h"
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

}  // namespace

TextInput::Encoding TextInput::recognise_encoding() const {
  const std::string_view sample = pending_.view().substr(0, 16384);
  if (sample.starts_with("\xFF\xFE\0\0"sv) || sample.starts_with("\0\0\xFE\xFF"sv)) {
    fail("{} is UTF-32; convert it with iconv -f UTF-32 -t UTF-8", name());
  }
  if (sample.starts_with("\xFF\xFE")) return Encoding::utf16_little;
  if (sample.starts_with("\xFE\xFF")) return Encoding::utf16_big;
  if (sample.find('\0') == std::string_view::npos) return Encoding::utf8;
  if (sample.size() > 262 && sample.substr(257).starts_with("ustar") && sample[99] == '\0') {
    fail("{} is a tar archive; unpack it, and name the files inside", name());
  }
  const Utf16Evidence little(sample, 1), big(sample, 0);
  const auto weight = [](const Utf16Evidence& seen) {
    return std::pair(seen.line_feeds, seen.ascii + seen.alphabetic);
  };
  const bool is_little = weight(little) >= weight(big);
  if (!is_convincing(is_little ? little : big, sample)) return Encoding::utf8;
  return is_little ? Encoding::utf16_little : Encoding::utf16_big;
}

void TextInput::convert_utf16(Buffer& into) {
  const size_t high = encoding_ == Encoding::utf16_little ? 1 : 0;
  const auto* bytes = reinterpret_cast<const unsigned char*>(pending_.data());
  const auto unit = [&](size_t at) { return static_cast<char32_t>(bytes[at + high] << 8 | bytes[at + 1 - high]); };
  size_t at = 0;
  for (; at + 2 <= pending_.size(); at += 2) {
    char32_t code = unit(at);
    if ((code & 0xFC00) == 0xD800) {
      if (at + 4 > pending_.size()) break;
      if ((unit(at + 2) & 0xFC00) == 0xDC00) {
        at += 2;
        code = 0x10000 + ((code & 0x3FF) << 10) + (unit(at) & 0x3FF);
      }
    }
    if (code >= 0xD800 && code < 0xE000) {
      into.push_back('\xFF');
    } else {
      into.advance(write_character(code, into.room(4)));
    }
  }
  pending_.remove_prefix(at);
}

bool TextInput::read(Buffer& into) {
  if (encoding_ == Encoding::utf8) return input_.read(into);
  const bool more = input_.read(pending_);
  if (encoding_ == Encoding::unknown) {
    if (more && !is_enough_to_tell(pending_.view())) return true;
    encoding_ = recognise_encoding();
  } else if (!more) {
    if (!pending_.empty()) fail("{} ends inside a UTF-16 character, so it is truncated; copy it again", name());
    return false;
  }
  if (encoding_ == Encoding::utf8) {
    into.append(pending_.view());
    pending_ = Buffer();
  } else {
    convert_utf16(into);
  }
  return true;
}

}  // namespace nmt::text
