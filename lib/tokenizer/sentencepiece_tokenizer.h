// The tokenizer for SentencePiece models: our own code for lossless BPE models, and libsentencepiece for the rest.
#pragma once

#include "tokenizer/tokenizer.h"

namespace nmt::tokenizer {

std::unique_ptr<const Tokenizer> parse_sentencepiece_tokenizer(std::string_view bytes, const std::string& name);

}  // namespace nmt::tokenizer
