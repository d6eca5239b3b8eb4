// The tokens that a model knows, and their ids.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace nmt::text {
class StringTable;
}

namespace nmt::tokenizer {

// Copies are cheap, and share their table.
class Vocabulary {
 public:
  static constexpr int32_t bos = 0, pad = 1, eos = 2, unk = 3;
  static constexpr int32_t control_count = 4;
  static constexpr int32_t max_size = 1 << 21;

  // Only the control ids.
  Vocabulary();
  // The tokens get the ids from `control_count` on. Refuses a repeated one, and one that is_token() does not accept.
  explicit Vocabulary(const std::vector<std::string>& tokens);
  // The same, for tokens that are known to be good.
  explicit Vocabulary(text::StringTable tokens);

  // Whether the text is valid UTF-8, not empty, and free of spaces, tabs and LFs.
  static bool is_token(std::string_view text);

  // Reads what serialize() wrote. `name` is for messages.
  static Vocabulary parse(std::string_view bytes, const std::string& name);
  static bool is_serialized(std::string_view bytes);
  std::string serialize() const;

  // With the control ids.
  int32_t size() const;
  // Equal exactly when the tokens and their order are.
  uint64_t hash() const { return hash_; }
  std::string_view token(int32_t id) const;
  // Never a control id, even for text that spells one.
  std::optional<int32_t> find(std::string_view token) const;

  // Numbers the tokens by id - control_count.
  const text::StringTable& table() const { return *table_; }

 private:
  std::string token_lines() const;

  std::shared_ptr<const text::StringTable> table_;
  uint64_t hash_;
};

}  // namespace nmt::tokenizer
