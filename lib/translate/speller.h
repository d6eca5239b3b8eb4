// What a vocabulary tells about the text that its model was trained on: what it can spell, and what is common.
#pragma once

#include "search/job.h"
#include "text/words.h"
#include "tokenizer/lexicon.h"

namespace nmt::translate {

// Without the model's prefix.
search::Ids encode_bare(const tokenizer::Lexicon& lexicon, std::string_view text, tokenizer::Side side);
// The same, but empty if the vocabulary lacks a character.
search::Ids spell(const tokenizer::Lexicon& lexicon, std::string_view text,
                  tokenizer::Side side = tokenizer::Side::source);

// Whether the token is a character that `nmt-ckpt extend` has added.
bool is_added(const tokenizer::Lexicon& lexicon, int32_t id);

// Whether a word or a sign can pass through the model. It cannot if the tokenizer lacks it, has only its bytes, or
// turns the sign into another, as ² into 2. Of the added characters, only the letters of the source's language were
// surely met often enough to be learnt.
bool can_pass(const tokenizer::Lexicon& lexicon, std::string_view word, std::string_view language = {});

// As text::IsCommonWord.
bool is_common_word(const tokenizer::Lexicon& lexicon, std::string_view word);

struct Respelling {
  text::Range range;
  std::string text;
};

// For a sentence in capitals or in title case: each word in the letter case in which the vocabulary spells it best.
std::vector<Respelling> in_usual_case(const tokenizer::Lexicon& lexicon, std::string_view words, text::Casing casing,
                                      std::string_view language);

// The bytes that each id adds to a text, with a space between words.
std::vector<std::string> id_texts(const tokenizer::Lexicon& lexicon);

}  // namespace nmt::translate
