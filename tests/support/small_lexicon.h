// The tokenizer of the stored model that says English numbers in German. It spells any text, if need be by its bytes.
#pragma once

#include "checkpoint/checkpoint.h"

namespace nmt::test {

inline const tokenizer::Lexicon& small_lexicon() {
  static const tokenizer::Lexicon lexicon =
      checkpoint::Checkpoint("tests/fixtures/backward.safetensors").read_lexicon();
  return lexicon;
}

}  // namespace nmt::test
