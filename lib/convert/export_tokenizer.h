// A lexicon of our own as files of Hugging Face's tokenizers library, which give the ids of Lexicon::encode() and then
// </s>.
#pragma once

#include "convert/json_file.h"
#include "convert/token_order.h"
#include "tokenizer/lexicon.h"

namespace nmt::convert {

// With `segmented`, the text is tokens between spaces, and the lexicon's tokenizer is left out.

// Why no such file can give the same ids, with the cure; empty if one can.
std::string tokenizer_obstacle(const tokenizer::Lexicon& lexicon, bool segmented);

// These two are parts of a tokenizer.json.
Json merges_of(const tokenizer::SentencePieceFile& file);
Json special_token(int32_t id, std::string_view content);

// A pattern that matches just this text.
std::string regex_for(std::string_view text);

std::string tokenizer_json(const tokenizer::Lexicon& lexicon, const TokenOrder& order, bool segmented);
std::string tokenizer_config_json(int32_t most_tokens);

}  // namespace nmt::convert
