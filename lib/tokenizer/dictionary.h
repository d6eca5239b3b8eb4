// Lists of `token count` lines: fairseq's dict.txt, and the vocabulary files of subword-nmt and fastBPE.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tokenizer/vocabulary.h"

namespace nmt::tokenizer {

constexpr std::string_view codes_header = "#version: 0.2";

// Removes the next line of a tokenizer's text file, and gives it without its mark, line end and outer spaces.
std::string_view take_entry(std::string_view& bytes);

bool is_dictionary(std::string_view bytes);

// Keeps the tokens with at least this count, in the order of the file.
Vocabulary parse_dictionary(std::string_view bytes, const std::string& name, uint64_t min_count = 0);

}  // namespace nmt::tokenizer
