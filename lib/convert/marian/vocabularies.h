// Marian's vocabularies. Each is a SentencePiece model; or a list of tokens, for text that was segmented beforehand.
#pragma once

#include "convert/direction.h"
#include "convert/token_order.h"

namespace nmt::convert {

struct MarianLexicon {
  tokenizer::Lexicon lexicon;
  TokenOrder source, target, said;  // as in JoinedTokens
};

// `paths` are up to two of each kind, the source's first. If there are none, they are looked for beside the model.
MarianLexicon read_marian_lexicon(const std::string& model, std::vector<std::string> paths,
                                  std::array<int32_t, 2> sizes, const Direction& direction);

struct MarianVocabularies {
  std::map<std::string, std::string> files;  // by name
  std::array<std::string, 2> names;          // of those that Marian takes, by side
  std::array<std::vector<int32_t>, 2> rows;  // our id for each of Marian's, by side
};

// Two SentencePiece models can be the vocabularies only of a model with an embedding for each side.
MarianVocabularies marian_vocabularies(const tokenizer::Lexicon& lexicon, bool tied_source);

}  // namespace nmt::convert
