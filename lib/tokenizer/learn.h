// Learns a tokenizer file from counted words.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/error.h"
#include "tokenizer/word_counts.h"

namespace nmt::tokenizer {

struct LearntTokenizer {
  std::string bytes;
  size_t merges = 0;
  size_t size = 0;  // in the unit that was asked for: pieces or merges
};

struct PieceOptions {
  size_t vocabulary_size = 0;  // with the control ids and the 256 bytes
  std::vector<std::string> reserved;
  double character_coverage = 0.9999;  // the rarest characters beyond this share are written as bytes
};

// The tags such as <2de> that begin a word and that `reserved` lacks, in the order of their arrival.
std::vector<std::string> find_language_tags(const WordCounts& words, const std::vector<std::string>& reserved);

constexpr Code bad_reserved_token{"bad-reserved-token"}, small_vocabulary{"small-vocabulary"};

// Throws UsageError.
void check_piece_options(const PieceOptions& options);

// Both give less than was asked for if the text has no more pairs that occur twice.
LearntTokenizer learn_sentencepiece(WordCounts words, const PieceOptions& options);
LearntTokenizer learn_codes(WordCounts words, size_t merges);

}  // namespace nmt::tokenizer
