// Converts between UTF-8 and any encoding that iconv knows.
#pragma once

#include <iconv.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/buffer.h"

namespace nmt::text {

// What cannot be converted becomes a byte that is invalid in UTF-8.
class Charset {
 public:
  static bool is_known(const std::string& name);

  explicit Charset(const std::string& name);

  // As iconv has it.
  const std::string& name() const { return name_; }
  // Appends a part of a text, and returns the bytes used: all but an unfinished character.
  size_t convert(std::string_view bytes, Buffer& into, bool is_last) const;
  std::string to_utf8(std::string_view text) const;
  // Nothing if the encoding lacks a character of the text.
  std::optional<std::string> from_utf8(std::string_view text) const;

 private:
  std::string name_;
  std::unique_ptr<void, int (*)(iconv_t)> decoder_, encoder_;
};

// Null for none, and for any UTF: a file that could be read as far as its declaration is UTF-8 by now.
std::unique_ptr<Charset> declared_charset(const std::string& declared, const std::string& file_name);

}  // namespace nmt::text
