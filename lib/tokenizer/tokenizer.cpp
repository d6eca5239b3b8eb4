#include "tokenizer/tokenizer.h"

#include "base/error.h"
#include "tokenizer/codes_tokenizer.h"
#include "tokenizer/dictionary.h"
#include "tokenizer/sentencepiece_file.h"
#include "tokenizer/sentencepiece_tokenizer.h"

namespace nmt::tokenizer {

std::unique_ptr<const Tokenizer> Tokenizer::parse(std::string_view bytes, const std::string& name) {
  if (bytes.empty()) fail("{} is empty; make a tokenizer with nmt-bpe learn", name);
  if (is_sentencepiece_file(bytes)) return parse_sentencepiece_tokenizer(bytes, name);
  if (Vocabulary::is_serialized(bytes) || is_dictionary(bytes)) {
    fail("{} is a list of tokens, which cannot segment text; give a SentencePiece model or a codes file", name);
  }
  return parse_codes_tokenizer(bytes, name);
}

}  // namespace nmt::tokenizer
