#include "text/charset.h"

#include <cerrno>
#include <cstdint>

#include "base/error.h"
#include "text/unicode.h"

namespace nmt::text {
namespace {

using Converter = std::unique_ptr<void, int (*)(iconv_t)>;

// To iconv, Shift_JIS has a yen sign in the backslash's place. Microsoft's superset keeps the backslash.
std::string iconv_name(const std::string& name) {
  const std::string lower = to_lower(repair_utf8(name));
  return lower == "shift_jis" || lower == "shift-jis" || lower == "sjis" ? "cp932" : lower;
}

// Null if a name is not known.
Converter open_converter(const std::string& from, const std::string& to) {
  iconv_t converter = iconv_open(to.c_str(), from.c_str());
  return {reinterpret_cast<intptr_t>(converter) != -1 ? converter : nullptr, iconv_close};
}

// Takes bytes from the front of `input`, and returns errno, or 0. A character that was replaced by a likeness is a
// fault. With no input, it gives up a letter that was held back for a mark that might follow.
int run(const Converter& converter, std::string_view& input, Buffer& into) {
  char* from = const_cast<char*>(input.data());
  size_t left = input.size(), room = 4 * left + 64;
  char *const start = into.room(room), *to = start;
  const size_t result = iconv(converter.get(), input.empty() ? nullptr : &from, &left, &to, &room);
  into.advance(to - start);
  input.remove_prefix(input.size() - left);
  return result == static_cast<size_t>(-1) ? errno : result > 0 ? ERANGE : 0;
}

}  // namespace

// A slash would let the name ask iconv to skip faults.
bool Charset::is_known(const std::string& name) {
  return !name.empty() && name.find('/') == std::string::npos && open_converter(iconv_name(name), "UTF-8");
}

Charset::Charset(const std::string& name)
    : name_(iconv_name(name)), decoder_(open_converter(name_, "UTF-8")), encoder_(open_converter("UTF-8", name_)) {
  if (!is_known(name)) fail("iconv does not know the encoding {}; iconv -l lists those that it does", quote(name));
}

size_t Charset::convert(std::string_view bytes, Buffer& into, bool is_last) const {
  const size_t unit = name_.starts_with("utf-16") ? 2 : name_.starts_with("utf-32") ? 4 : 1;
  std::string_view rest = bytes, none;
  for (int fault = 0; !rest.empty() && fault != EINVAL;) {
    fault = run(decoder_, rest, into);
    if (fault != EILSEQ) continue;
    into.push_back('\xFF');
    rest.remove_prefix(std::min(unit, rest.size()));
  }
  if (is_last) run(decoder_, none, into);
  return bytes.size() - rest.size();
}

std::optional<std::string> Charset::from_utf8(std::string_view text) const {
  Buffer converted;
  std::string_view none;
  const int fault = run(encoder_, text, converted);
  run(encoder_, none, converted);
  return fault == 0 ? std::optional<std::string>(converted.view()) : std::nullopt;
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
