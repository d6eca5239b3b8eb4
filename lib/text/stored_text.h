// A whole file that is edited as UTF-8, and written back in its own encoding, with its own line ends.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/charset.h"

namespace nmt::text {

// Replaces the bytes from `begin` to `end`. Lines in `text` end with LF.
struct Edit {
  size_t begin, end;
  std::string text;
};

class StoredText {
 public:
  // Refuses more than 64 MiB.
  explicit StoredText(const std::string& path);

  // Converts the text from the encoding that the file declares, unless it has a byte-order mark.
  // Then refuses what is not valid.
  void decode(const std::string& declared);

  const std::string& name() const { return name_; }
  // Without a byte-order mark. UTF-8 after decode().
  const std::string& text() const { return text_; }
  // Whether a byte-order mark gave the encoding away.
  bool is_marked() const { return has_mark_; }
  bool is_unicode() const { return encoding_.starts_with("UTF-"); }

  bool can_store(std::string_view text) const { return encode(text).has_value(); }
  // With no byte-order mark.
  void store_as_utf8() {
    encoding_ = "UTF-8";
    charset_.reset();
    has_mark_ = false;
  }
  // Makes edits that do not overlap. Returns the line that each of some rising places in the old text is on now.
  std::vector<uint64_t> apply(std::vector<Edit> edits, std::span<const size_t> places = {});
  std::string bytes() const;

 private:
  std::optional<std::string> encode(std::string_view text) const;

  std::string name_, text_, encoding_ = "UTF-8";
  std::unique_ptr<Charset> charset_;  // null for UTF-8
  bool has_mark_ = false;
};

// The number of the line that holds a byte, counting from 1.
uint64_t line_at(std::string_view text, size_t offset);

}  // namespace nmt::text
