// The tokenizer for SentencePiece models: our own code for lossless BPE models, and libsentencepiece for the rest.
#pragma once

#include "tokenizer/sentencepiece_file.h"
#include "tokenizer/tokenizer.h"

namespace nmt::tokenizer {

std::unique_ptr<const Tokenizer> make_sentencepiece_tokenizer(const SentencePieceFile& file, const std::string& name);
// Always by libsentencepiece. It keeps nothing in a Workspace, so several can share one.
std::unique_ptr<const Tokenizer> make_library_tokenizer(const SentencePieceFile& file, const std::string& name);

}  // namespace nmt::tokenizer
