// The tokenizer of an imported model as the files of its family again, with whatever was trimmed or added since.
#pragma once

#include <map>

#include "tokenizer/imported_file.h"
#include "tokenizer/lexicon.h"

namespace nmt::convert {

// Why transformers could not give the same ids, with the cure; empty if it can.
std::string family_tokenizer_obstacle(const tokenizer::ImportedFile& file);

// The content of each, by its name. `rows` has our id for each of the family's.
std::map<std::string, std::string> family_tokenizer_files(const tokenizer::Lexicon& lexicon,
                                                          const std::vector<int32_t>& rows, int32_t most_tokens);

}  // namespace nmt::convert
