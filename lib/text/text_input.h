// The text of a file as UTF-8, whether it is stored so or as UTF-16, compressed or not.
#pragma once

#include <string>

#include "base/input.h"

namespace nmt::text {

// Nothing is validated here, and a byte-order mark stays. Half a UTF-16 pair becomes a byte that is invalid in UTF-8.
class TextInput {
 public:
  explicit TextInput(const std::string& path) : input_(path) {}

  const std::string& name() const { return input_.name(); }
  void show_progress() { input_.show_progress(); }
  bool is_utf16() const { return encoding_ == Encoding::utf16_little || encoding_ == Encoding::utf16_big; }
  bool is_big_endian() const { return encoding_ == Encoding::utf16_big; }

  // Waits at most once, and appends what has come, which may be nothing. False at the end.
  bool read(Buffer& into);
  bool would_block() const { return input_.would_block(); }

 private:
  enum class Encoding : uint8_t { unknown, utf8, utf16_little, utf16_big };

  Encoding recognise_encoding() const;
  void convert_utf16(Buffer& into);

  Input input_;
  Encoding encoding_ = Encoding::unknown;
  Buffer pending_;
};

}  // namespace nmt::text
