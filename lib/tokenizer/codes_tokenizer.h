// The tokenizer for the codes files of subword-nmt and fastBPE.
#pragma once

#include "tokenizer/tokenizer.h"

namespace nmt::tokenizer {

constexpr std::string_view codes_header = "#version: 0.2";

std::unique_ptr<const Tokenizer> parse_codes_tokenizer(std::string_view bytes, const std::string& name);

}  // namespace nmt::tokenizer
