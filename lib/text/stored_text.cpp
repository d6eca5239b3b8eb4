#include "text/stored_text.h"

#include <algorithm>

#include "base/error.h"
#include "text/text_input.h"
#include "text/unicode.h"

namespace nmt::text {

StoredText::StoredText(const std::string& path) {
  TextInput input(path);
  name_ = input.name();
  Buffer bytes;
  while (input.read(bytes)) {
    if (bytes.size() > 64 << 20) fail("{} is over the limit of 64 MiB; split it", name_);
  }
  if (!input.encoding().empty()) encoding_ = input.encoding();
  if (encoding_ != "UTF-8") charset_ = std::make_unique<Charset>(encoding_);
  has_mark_ = bytes.view().starts_with(byte_order_mark);
  text_ = bytes.view().substr(has_mark_ ? byte_order_mark.size() : 0);
}

void StoredText::decode(const std::string& declared) {
  if (std::unique_ptr<Charset> charset = is_marked() ? nullptr : declared_charset(declared, name_)) {
    charset_ = std::move(charset);
    encoding_ = charset_->name();
    text_ = charset_->to_utf8(text_);
  }
  if (const size_t valid = valid_utf8_prefix(text_); valid < text_.size()) {
    fail_at({name_, line_at(text_, valid)}, {},
            "is not valid {}; convert it with iconv, or declare its real encoding if the format has a header",
            encoding_);
  }
}

std::optional<std::string> StoredText::encode(std::string_view text) const {
  return charset_ ? charset_->from_utf8(text) : std::string(text);
}

std::vector<uint64_t> StoredText::apply(std::vector<Edit> edits, std::span<const size_t> places) {
  edits.push_back({text_.size(), text_.size(), ""});
  std::ranges::stable_sort(edits, {}, &Edit::begin);
  const size_t first_end = text_.find('\n');
  const bool has_crlf = first_end != std::string::npos && first_end > 0 && text_[first_end - 1] == '\r';
  std::string result;
  std::vector<size_t> moved;
  size_t copied = 0;
  for (const Edit& edit : edits) {
    while (moved.size() < places.size() && places[moved.size()] <= edit.begin)
      moved.push_back(result.size() + std::max(places[moved.size()], copied) - copied);
    result.append(text_, copied, edit.begin - copied);
    for (const char byte : edit.text) {
      if (byte == '\n' && has_crlf && !result.ends_with('\r')) result += '\r';
      result += byte;
    }
    copied = edit.end;
  }
  text_ = std::move(result);
  std::vector<uint64_t> lines;
  for (size_t i = 0; i < moved.size(); ++i) {
    const size_t from = i > 0 ? moved[i - 1] : 0;
    lines.push_back((i > 0 ? lines.back() - 1 : 0) + line_at(std::string_view(text_).substr(from), moved[i] - from));
  }
  return lines;
}

std::string StoredText::bytes() const {
  std::optional<std::string> bytes = encode(std::string(has_mark_ ? byte_order_mark : "") + text_);
  if (!bytes) fail("{} cannot be written in {} again; convert it to UTF-8", name_, encoding_);
  return std::move(*bytes);
}

uint64_t line_at(std::string_view text, size_t offset) { return 1 + std::ranges::count(text.substr(0, offset), '\n'); }

}  // namespace nmt::text
