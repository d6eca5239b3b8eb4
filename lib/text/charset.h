// Converts to UTF-8 from an older encoding that a file declares.
#pragma once

#include <iconv.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace nmt::text {

class Charset {
 public:
  explicit Charset(const std::string& name) : converter_(iconv_open("UTF-8", name.c_str())) {}
  Charset(const Charset&) = delete;
  Charset& operator=(const Charset&) = delete;
  ~Charset() {
    if (known()) iconv_close(converter_);
  }

  bool known() const { return reinterpret_cast<intptr_t>(converter_) != -1; }

  // What cannot be converted becomes a byte that is invalid in UTF-8.
  std::string to_utf8(std::string_view text) const {
    std::string input(text), output(4 * text.size() + 4, '\0');
    char *from = input.data(), *to = output.data();
    size_t left = input.size(), room = output.size();
    while (iconv(converter_, &from, &left, &to, &room) == static_cast<size_t>(-1) && left > 0 && room > 0) {
      *to++ = '\xFF';
      --room;
      ++from;
      --left;
    }
    iconv(converter_, nullptr, nullptr, &to, &room);  // Some encodings hold a letter back for a mark that may follow.
    output.resize(output.size() - room);
    return output;
  }

 private:
  iconv_t converter_;
};

}  // namespace nmt::text
