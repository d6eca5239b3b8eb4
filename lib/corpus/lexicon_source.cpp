#include "corpus/lexicon_source.h"

#include "base/error.h"
#include "base/file.h"
#include "checkpoint/private_paths.h"
#include "checkpoint/run_folder.h"
#include "corpus/shard_folder.h"
#include "tokenizer/dictionary.h"
#include "tokenizer/sentencepiece_file.h"
#include "tokenizer/tokenizer.h"

namespace nmt::corpus {

tokenizer::Lexicon load_lexicon(const std::string& path) {
  if (checkpoint::holds_model(path)) return checkpoint::open_checkpoint(path).read_lexicon();
  if (is_folder(path)) return ShardFolder(path).lexicon();
  std::string bytes = load_tokenizer(path);
  if (tokenizer::Vocabulary::is_serialized(bytes)) return {tokenizer::Vocabulary::parse(bytes, path), "", path};
  if (!tokenizer::is_sentencepiece_file(bytes) && tokenizer::is_dictionary(bytes))
    return {tokenizer::parse_dictionary(bytes, path), "", path};
  tokenizer::Vocabulary vocabulary = tokenizer::Tokenizer::parse(bytes, path)->vocabulary();
  return {std::move(vocabulary), std::move(bytes), path};
}

std::string load_tokenizer(const std::string& path) {
  if (checkpoint::holds_model(path)) {
    const tokenizer::Lexicon lexicon = load_lexicon(path);
    if (!lexicon.has_tokenizer()) fail("{} holds no tokenizer; give the file that nmt-bpe learn wrote", path);
    return lexicon.tokenizer_bytes();
  }
  if (is_folder(path)) {
    const ShardFolder folder(path);
    if (!folder.lexicon().has_tokenizer()) {
      fail("{} holds no tokenizer, as it was made from tokens alone; give the file that nmt-bpe learn wrote", path);
    }
    return checkpoint::tokenizer_without_paths(folder.lexicon().tokenizer_bytes(), path);
  }
  std::string bytes = read_file(path, tokenizer::max_tokenizer_bytes);
  if (bytes.empty()) fail("{} is empty; make a tokenizer with nmt-bpe learn", path);
  return checkpoint::tokenizer_without_paths(std::move(bytes), path);
}

}  // namespace nmt::corpus
