// The tokens of a pretrained model, with the ids that transformers gives them, and its SentencePiece models.
#pragma once

#include "convert/tokenizer_json.h"
#include "tokenizer/imported_file.h"

namespace nmt::convert {

struct ForeignTokens {
  std::string source_model, target_model;  // as in ImportedFile
  TokenMap tokens;
  TokenMap tags;  // those of them that are cut out of a text before SentencePiece sees it
};

// `settings` is tokenizer_config.json. Pieces from id `size` on have no row in the model, and are left out.
ForeignTokens read_foreign_tokens(const std::string& folder, const JsonFile& settings, tokenizer::Family family,
                                  int32_t size);

// The bytes of a SentencePiece model.
std::string read_sentencepiece(const std::string& path);
// Its pieces, with the ids that the family gives them.
TokenMap tokens_of_model(const std::string& model, tokenizer::Family family);
// Refuses a list that lacks most of its pieces.
void check_listed(const std::string& model, const std::string& model_name, const TokenMap& tokens,
                  const std::string& list_name);

// What transformers calls the family's tokenizer, and its SentencePiece model for the source.
std::string tokenizer_class(tokenizer::Family family);
std::string model_file_name(tokenizer::Family family);

// The languages of an M2M100 tokenizer whose language_codes is `set`, in the order of their ids; none for an unknown
// set.
std::vector<std::string> m2m100_languages(std::string_view set);

}  // namespace nmt::convert
