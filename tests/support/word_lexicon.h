// A lexicon of whole words, with no tokenizer.
#pragma once

#include "bpe/lexicon.h"

namespace nmt::test {

// The word for id N is "wN".
inline Lexicon word_lexicon(int size) {
  std::vector<std::string> words;
  for (int id = Vocabulary::control_count; id < size; ++id) words.push_back("w" + std::to_string(id));
  return {Vocabulary(words), "", "words"};
}

}  // namespace nmt::test
