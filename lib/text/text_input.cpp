#include "text/text_input.h"

#include <algorithm>

#include "base/error.h"
#include "base/strings.h"
#include "text/charset.h"
#include "text/unicode.h"

namespace nmt::text {
namespace {

using namespace std::string_view_literals;

// A pipe may deliver its first bytes a few at a time. A typed line must not wait for more, though.
bool is_enough_to_tell(std::string_view start) { return start.size() >= 1024 || contains(start, '\n'); }

// Empty for UTF-8, and for whatever else has no mark.
std::string unicode_form(std::string_view sample) {
  if (sample.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (sample.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (sample.starts_with("\xFF\xFE")) return "UTF-16LE";
  return sample.starts_with("\xFE\xFF") ? "UTF-16BE" : "";
}

// UTF-16 has a NUL in every space and line end, and is often valid as UTF-8. A stray NUL is no reason to refuse a file.
bool is_strewn_with_nuls(std::string_view sample) {
  const size_t nuls = std::ranges::count(sample, '\0');
  return nuls > 1 && 50 * nuls > sample.size() &&
         (contains(sample, "\n\0"sv) || contains(sample, "\0\n"sv) || !contains(sample, "\n"));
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
  } else if (encoding_.empty() && is_strewn_with_nuls(sample)) {
    fail_at({name()}, unmarked_utf16, "is full of NUL bytes, as UTF-16 with no byte-order mark is");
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
