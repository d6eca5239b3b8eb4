// The kinds of tokenizer that Tokenizer::parse() chooses from. `name` is for messages.
#pragma once

#include "tokenizer/imported_file.h"
#include "tokenizer/tokenizer.h"

namespace nmt::tokenizer {

// For the codes files of subword-nmt and fastBPE.
std::unique_ptr<const Tokenizer> parse_codes_tokenizer(std::string_view bytes, const std::string& name);

// For SentencePiece models: our own code for lossless BPE models, and libsentencepiece for the rest.
std::unique_ptr<const Tokenizer> make_sentencepiece_tokenizer(const SentencePieceFile& file, const std::string& name);
// Always by libsentencepiece. It keeps nothing in a Workspace, so several can share one.
std::unique_ptr<const Tokenizer> make_library_tokenizer(const SentencePieceFile& file, const std::string& name);

// For an imported model. It puts the prefix before each source and the tag before each target, takes them off again in
// joining, and may have a SentencePiece model for each side.
std::unique_ptr<const Tokenizer> make_imported_tokenizer(ImportedFile file, const std::string& name);

// Pieces are written with a space after each.
inline void append_piece(std::string_view piece, Buffer& out) {
  out.append(piece);
  out.push_back(' ');
}

}  // namespace nmt::tokenizer
