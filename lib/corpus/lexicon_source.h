// Finds the vocabulary or tokenizer in whatever a user names with --vocab or -m.
#pragma once

#include <string>

#include "bpe/lexicon.h"

namespace nmt {

// From a tokenizer file, a shard folder or a dictionary. Codes list no tokens, so theirs has only the control ids.
Lexicon load_lexicon(const std::string& path);

// The bytes of a tokenizer file, or of the one in a shard folder. Tokenizer::parse() and Lexicon check them.
std::string load_tokenizer(const std::string& path);

}  // namespace nmt
