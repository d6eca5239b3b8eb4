// What a vocabulary needs, so that it spells some texts with no <unk>.
#pragma once

#include <set>

#include "tokenizer/imported_file.h"
#include "tokenizer/lexicon.h"
#include "tokenizer/tokenizer.h"

namespace nmt::convert {

class NewCharacters {
 public:
  explicit NewCharacters(const tokenizer::Lexicon& lexicon);

  void read(std::string_view text, tokenizer::Side side);

  // Single characters, and any subword that the tokenizer makes but the vocabulary lacks.
  const std::set<std::string>& tokens() const { return tokens_; }
  // The pieces that the target's own SentencePiece model gets. The source may have had their tokens.
  const std::set<std::string>& target_pieces() const { return pieces_[1]; }
  // With the characters as pieces of its SentencePiece models.
  tokenizer::ImportedFile added_to(tokenizer::ImportedFile file) const;

 private:
  tokenizer::Lexicon lexicon_;
  std::array<std::unique_ptr<const tokenizer::Tokenizer>, 2> models_;  // of an imported model, by side
  std::set<std::string> tokens_;
  std::array<std::set<std::string>, 2> pieces_;  // by side
};

// A row as a sum of others: their ids, each with its weight.
using Mixture = std::map<int32_t, double>;

// What a new token should start out as.
Mixture start_of_token(const tokenizer::Lexicon& lexicon, std::string_view token);

}  // namespace nmt::convert
