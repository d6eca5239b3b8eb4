// Cuts a tokenizer down to part of its vocabulary. Text whose tokens are kept is segmented as before, and other text
// into smaller subwords. `kept` has an entry for each id.
#pragma once

#include "tokenizer/lexicon.h"

namespace nmt::tokenizer {

// Adds the control tokens, tags, the prefix, single characters and bytes, and what BPE builds the kept tokens from.
void keep_essentials(const Lexicon& lexicon, std::vector<bool>& kept);

// `model` is the lexicon's tokenizer file, or one SentencePiece model of it. Codes stay as they are.
std::string trim_tokenizer(const std::string& model, const Lexicon& lexicon, const std::vector<bool>& kept);

}  // namespace nmt::tokenizer
