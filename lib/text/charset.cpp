#include "text/charset.h"

#include <cerrno>
#include <cstdint>

#include "base/error.h"
#include "text/unicode.h"

namespace nmt::text {
namespace {

// To iconv, Shift_JIS has a yen sign in the backslash's place. Microsoft's superset keeps the backslash.
std::string iconv_name(const std::string& name) {
  const std::string lower = to_lower(repair_utf8(name));
  return lower == "shift_jis" || lower == "shift-jis" || lower == "sjis" ? "cp932" : lower;
}

// Null if the name is not known. A slash would let it ask iconv to skip faults.
iconv_t open_converter(const std::string& name) {
  if (name.empty() || name.find('/') != std::string::npos) return nullptr;
  iconv_t converter = iconv_open("UTF-8", iconv_name(name).c_str());
  return reinterpret_cast<intptr_t>(converter) != -1 ? converter : nullptr;
}

}  // namespace

bool Charset::is_known(const std::string& name) {
  return std::unique_ptr<void, int (*)(iconv_t)>(open_converter(name), iconv_close) != nullptr;
}

Charset::Charset(const std::string& name) : name_(iconv_name(name)) {
  converter_.reset(open_converter(name));
  if (!converter_) fail("iconv does not know the encoding {}; iconv -l lists those that it does", quote(name));
}

size_t Charset::convert(std::string_view bytes, Buffer& into, bool is_last) const {
  const size_t unit = name_.starts_with("utf-16") ? 2 : name_.starts_with("utf-32") ? 4 : 1;
  char* from = const_cast<char*>(bytes.data());
  size_t left = bytes.size();
  // Returns errno, or 0. With no input, it gives up a letter that was held back for a mark that might follow.
  const auto run = [&](char** input) {
    size_t room = 2 * left + 64;
    char *const start = into.room(room), *to = start;
    const bool stopped = iconv(converter_.get(), input, &left, &to, &room) == static_cast<size_t>(-1);
    into.advance(to - start);
    return stopped ? errno : 0;
  };
  for (int fault = 0; left > 0 && fault != EINVAL;) {
    fault = run(&from);
    if (fault != EILSEQ) continue;
    into.push_back('\xFF');
    from += std::min(unit, left);
    left -= std::min(unit, left);
  }
  if (is_last) run(nullptr);
  return bytes.size() - left;
}

std::string Charset::to_utf8(std::string_view text) const {
  Buffer converted;
  if (convert(text, converted, true) < text.size()) converted.push_back('\xFF');
  return std::string(converted.view());
}

std::unique_ptr<Charset> declared_charset(const std::string& declared, const std::string& file_name) {
  if (declared.empty() || iconv_name(declared).starts_with("utf")) return nullptr;
  if (!Charset::is_known(declared)) fail("{} declares the unknown encoding {}; correct it", file_name, quote(declared));
  return std::make_unique<Charset>(declared);
}

}  // namespace nmt::text
