// A vocabulary with its tokenizer, if it has one: all that is needed to go between text and ids.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/pieces.h"
#include "tokenizer/vocabulary.h"

namespace nmt::tokenizer {

class Tokenizer;
struct ImportedFile;

// Copies are cheap, and share their tables.
class Lexicon {
 public:
  // `tokenizer` is the content of a tokenizer file, or empty. `name` is for messages.
  // Refuses a tokenizer that cannot have made this vocabulary.
  Lexicon(Vocabulary vocabulary, std::string tokenizer, const std::string& name);

  const Vocabulary& vocabulary() const;
  const std::string& tokenizer_bytes() const;
  bool has_tokenizer() const;
  // Null if there is none.
  const Tokenizer* tokenizer() const;
  // The tokenizer's, or else what the tokens show.
  Marking marking() const;
  // Whether it came with a pretrained model.
  bool is_imported() const { return imported() != nullptr; }
  // Null if it did not.
  const ImportedFile* imported() const;
  // The lowest id that a search may choose, beside </s>. A pretrained model has learnt to say <unk> for a character
  // that it lacks, and loses its way if it may not; decode() then leaves that out.
  int32_t first_generated_id() const { return is_imported() ? Vocabulary::unk : Vocabulary::control_count; }
  // The ids that encode() puts before any text that is not empty: an imported model's prefix or language tag.
  std::span<const int32_t> prefix(Side side) const { return prefixes_[static_cast<size_t>(side)]; }
  // A copy whose encode() puts these texts there instead. Its tokenizer is unchanged.
  Lexicon with_prefixes(std::string_view source, std::string_view target) const;

  // Raw text to ids, without </s>. With no tokenizer, the text is tokens between spaces.
  // The text is first tidied as nmt-clean tidies training text.
  // A piece that the vocabulary lacks is split into smaller ones; what is still unknown becomes <unk>.
  std::vector<int32_t> encode(std::string_view text, Side side = Side::source) const;
  // The same as texts, and so with what <unk> stands for. They begin with the tokenizer's own prefix.
  void for_each_subword(std::string_view text, Side side, const std::function<void(std::string_view)>& visit) const;
  // The reverse, without the prefix. Always valid UTF-8 on one line, whatever the ids.
  std::string decode(std::span<const int32_t> ids) const;

  // Whether this token is only white space or control characters. A byte of a rare character, such as an emoji, is not.
  bool is_blank(int32_t id) const;
  // The bytes of text that the token stands for, with one space for each word.
  size_t text_bytes(int32_t id) const;
  // The token's place among those of the source, from the most common on. At least Vocabulary::control_count.
  int32_t rank(int32_t id) const;

 private:
  struct Tables;
  std::shared_ptr<const Tables> tables_;
  std::array<std::vector<int32_t>, 2> prefixes_;  // by side
};

// Whether codes that cannot make this token may still go with it: a tag such as <2de>, or fairseq's padding.
bool is_added_token(std::string_view token);

}  // namespace nmt::tokenizer
