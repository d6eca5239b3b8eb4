// The tokenizer file of an imported model: its SentencePiece models, its tags and prefix, and what export needs to give
// the vocabulary its old order again. It travels wherever a tokenizer does. See nmt-tokenizer(5).
#pragma once

#include <map>

#include "base/names.h"
#include "tokenizer/sentencepiece_file.h"
#include "tokenizer/vocabulary.h"

namespace nmt::tokenizer {

enum class Family : uint8_t { marian, m2m100, nllb, t5 };
constexpr std::array<std::string_view, 4> names_of(Family /*any*/) { return {"Marian", "M2M100", "NLLB", "T5"}; }

// One of our control tokens, as the pretrained model had it. The other tokens have kept their order.
struct ForeignControl {
  std::string token;  // empty if the model lacks it
  int32_t id = 0;
};

struct ImportedFile {
  Family family = Family::marian;
  std::string source_model, target_model;  // the second is empty if the first serves both sides
  std::vector<std::string> tags;           // tokens that are cut out of a text before SentencePiece sees it
  std::string prefix;                      // the words before each source; they may be tags
  std::string target_tag;                  // begins each target, unless it is empty
  std::array<ForeignControl, Vocabulary::control_count> controls;
  std::map<std::string, std::string> known_prefixes;  // that a T5 was trained with, by "SRC,TGT"
  std::string lacked_marks;                           // the typographic marks that the vocabulary has no token for

  std::string serialize() const;
};

// `file.imported` is not empty. `name` is for messages.
ImportedFile parse_imported_file(const SentencePieceFile& file, const std::string& name);

// A vocabulary needs a token for each row of the embedding. These stand in for a row that has no token, and for a
// token that Vocabulary::is_token() refuses.
std::string unused_token(int32_t row);
std::string escaped_token(std::string_view text);
bool is_unused_token(std::string_view token);
// The reverse of escaped_token(); any other token stays as it is.
std::string unescaped_token(std::string_view token);

}  // namespace nmt::tokenizer
