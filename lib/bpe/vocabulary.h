// The tokens that a model knows, and their ids.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace nmt {

class Vocabulary {
 public:
  static constexpr int32_t bos = 0, pad = 1, eos = 2, unk = 3;
  static constexpr int32_t control_count = 4;

  // Reads what serialize() wrote. `name` is for messages.
  static Vocabulary parse(std::string_view bytes, const std::string& name);
  std::string serialize() const;

  // With the control ids.
  int32_t size() const;
  // Equal exactly when the tokens and their order are.
  uint64_t hash() const;
  std::string_view token(int32_t id) const;
  // Never a control id, even for text that spells one.
  std::optional<int32_t> find(std::string_view token) const;
};

}  // namespace nmt
