// Makes a lexicon from the tokenizer files of a Hugging Face folder.
#pragma once

#include "convert/direction.h"
#include "convert/layouts.h"
#include "convert/token_order.h"
#include "tokenizer/lexicon.h"

namespace nmt::convert {

struct ImportedLexicon {
  tokenizer::Lexicon lexicon;
  TokenOrder order;
  int32_t decoder_start;  // our id
  int32_t max_length;
  checkpoint::Traits traits;
};

// Those that the config.json of an export states.
checkpoint::Traits traits_of_export(const JsonFile& config, const tokenizer::Lexicon& lexicon);

ImportedLexicon import_lexicon(const std::string& folder, const JsonFile& config, Layout layout,
                               const Direction& direction);

}  // namespace nmt::convert
