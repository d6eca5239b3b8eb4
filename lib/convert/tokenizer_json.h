// Reads tokenizer.json, the file of Hugging Face's tokenizers library, as far as it stands for a SentencePiece model.
#pragma once

#include "convert/json_file.h"
#include "convert/token_order.h"
#include "tokenizer/sentencepiece_file.h"

namespace nmt::convert {

struct TokenizerJson {
  std::string path, type;           // Unigram, BPE or WordLevel
  TokenMap tokens;                  // without the added ones
  TokenMap added;                   // control tokens and tags
  std::map<int32_t, float> scores;  // for BPE, lower the later a token is first merged, and absent if it never is
  std::string character_map;
  std::string obstacle;    // a setting that a normalising SentencePiece model does not have, if any
  std::string kept_whole;  // in our exports, the pattern of the reserved tokens

  explicit TokenizerJson(const JsonFile& file);

  // A character, which no merge makes, comes after all that are merged.
  float score_of(int32_t id) const { return scores.contains(id) ? scores.at(id) : -1e7F; }
};

// An object of tokens with their ids, such as vocab.json.
TokenMap tokens_by_id(const Json& object);

}  // namespace nmt::convert
