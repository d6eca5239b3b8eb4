// A lexicon of whole words, with no tokenizer.
#pragma once

#include "tokenizer/lexicon.h"

namespace nmt::test {

// The word for id N is "wN".
inline tokenizer::Lexicon word_lexicon(int size) {
  std::vector<std::string> words;
  for (int id = tokenizer::Vocabulary::control_count; id < size; ++id) words.push_back("w" + std::to_string(id));
  return {tokenizer::Vocabulary(words), "", "words"};
}

}  // namespace nmt::test
