// The text of a file as UTF-8, whatever its encoding, compressed or not.
#pragma once

#include <memory>
#include <string>

#include "base/input.h"

namespace nmt::text {

class Charset;

constexpr Code unmarked_utf16{"unmarked-utf16"};

// Nothing is validated here, and a byte-order mark stays. What cannot be converted becomes a byte that is invalid in
// UTF-8.
class TextInput {
 public:
  // The encoding is that of a byte-order mark, or else the one given, or else UTF-8.
  explicit TextInput(const InputSource& source, std::string encoding = "");
  ~TextInput();

  const std::string& name() const { return input_.name(); }
  void show_progress() { input_.show_progress(); }
  std::shared_ptr<const Zip> zip() { return input_.zip(); }
  // Once some text has been read. Empty if UTF-8 is only assumed, so that the file may still declare another.
  const std::string& encoding() const { return encoding_; }

  // Appends what has come, which may be nothing. False at the end.
  bool read(Buffer& into);
  bool would_block() const { return input_.would_block(); }

 private:
  void choose_encoding();

  Input input_;
  std::string encoding_;
  bool chosen_ = false;
  std::unique_ptr<Charset> charset_;  // null for UTF-8
  Buffer pending_;
};

}  // namespace nmt::text
