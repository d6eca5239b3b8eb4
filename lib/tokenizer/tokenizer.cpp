#include "tokenizer/tokenizer.h"

#include "base/error.h"
#include "tokenizer/dictionary.h"
#include "tokenizer/kinds.h"

namespace nmt::tokenizer {

std::unique_ptr<const Tokenizer> Tokenizer::parse(std::string_view bytes, const std::string& name) {
  if (bytes.empty()) fail("{} is empty; make a tokenizer with nmt-bpe learn", name);
  if (is_sentencepiece_file(bytes)) {
    const SentencePieceFile file = parse_sentencepiece_file(bytes, name);
    return file.imported.empty() ? make_sentencepiece_tokenizer(file, name)
                                 : make_imported_tokenizer(parse_imported_file(file, name), name);
  }
  if (Vocabulary::is_serialized(bytes) || is_dictionary(bytes)) {
    fail("{} is a list of tokens, which cannot segment text; give a SentencePiece model or a codes file", name);
  }
  return parse_codes_tokenizer(bytes, name);
}

}  // namespace nmt::tokenizer
