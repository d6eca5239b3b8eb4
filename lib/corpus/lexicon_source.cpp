#include "corpus/lexicon_source.h"

#include "base/error.h"
#include "base/file.h"
#include "bpe/dictionary.h"
#include "bpe/sentencepiece_file.h"
#include "bpe/tokenizer.h"
#include "corpus/shard_folder.h"

namespace nmt {

Lexicon load_lexicon(const std::string& path) {
  if (is_folder(path)) return ShardFolder(path).lexicon();
  std::string bytes = load_tokenizer(path);
  if (Vocabulary::is_serialized(bytes)) return {Vocabulary::parse(bytes, path), "", path};
  if (!is_sentencepiece_file(bytes) && is_dictionary(bytes)) return {parse_dictionary(bytes, path), "", path};
  Vocabulary vocabulary = Tokenizer::parse(bytes, path)->vocabulary();
  return {std::move(vocabulary), std::move(bytes), path};
}

std::string load_tokenizer(const std::string& path) {
  if (is_folder(path)) {
    const ShardFolder folder(path);
    if (!folder.lexicon().has_tokenizer()) {
      fail("{} holds no tokenizer, as it was made without --vocab; give the file that nmt-bpe learn wrote", path);
    }
    return folder.lexicon().tokenizer_bytes();
  }
  std::string bytes = read_file(path, max_tokenizer_bytes);
  if (bytes.empty()) fail("{} is empty; make a tokenizer with nmt-bpe learn", path);
  return bytes;
}

}  // namespace nmt
