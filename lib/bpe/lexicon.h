// A vocabulary with its tokenizer, if it has one: all that is needed to go between text and ids.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bpe/vocabulary.h"

namespace nmt {

// Copies are cheap, and share their tables.
class Lexicon {
 public:
  // `tokenizer` is the content of a tokenizer file, or empty. `name` is for messages.
  // Refuses a tokenizer that cannot have made this vocabulary.
  Lexicon(Vocabulary vocabulary, std::string tokenizer, const std::string& name);

  const Vocabulary& vocabulary() const;
  const std::string& tokenizer_bytes() const;
  bool has_tokenizer() const;

  // Raw text to ids, without </s>. With no tokenizer, the text is tokens between spaces.
  std::vector<int32_t> encode(std::string_view text) const;
  // The reverse. Always valid UTF-8 on one line, whatever the ids.
  std::string decode(std::span<const int32_t> ids) const;

  // Whether a word begins with this token, so that a long line may be cut before it.
  bool starts_word(int32_t id) const;
  // Whether this token alone shows nothing for certain: white space, a control character, or a byte of a character.
  bool is_blank(int32_t id) const;
};

}  // namespace nmt
