// The tokenizer of an imported model. It puts the prefix before each source and the tag before each target, takes them
// off again in joining, and may have a SentencePiece model for each side.
#pragma once

#include "tokenizer/imported_file.h"
#include "tokenizer/tokenizer.h"

namespace nmt::tokenizer {

std::unique_ptr<const Tokenizer> make_imported_tokenizer(ImportedFile file, const std::string& name);

}  // namespace nmt::tokenizer
