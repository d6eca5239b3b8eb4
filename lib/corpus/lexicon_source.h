// Finds the vocabulary or tokenizer in whatever a user names for one.
#pragma once

#include <string>

#include "tokenizer/lexicon.h"

namespace nmt::corpus {

// From a tokenizer file, a shard folder, a dictionary, a checkpoint or a run.
// Codes list no tokens, so theirs has only the control ids.
tokenizer::Lexicon load_lexicon(const std::string& path);

// The bytes of a tokenizer file, or of the one in a shard folder, a checkpoint or a run.
// Tokenizer::parse() and Lexicon check them.
std::string load_tokenizer(const std::string& path);

}  // namespace nmt::corpus
