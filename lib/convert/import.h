// A Hugging Face folder as a checkpoint: Marian, M2M100, NLLB, T5, or an export of ours. See nmt-ckpt(1).
#pragma once

#include "convert/direction.h"
#include "model/config.h"
#include "tokenizer/lexicon.h"

namespace nmt::convert {

// Holds only a small part of the weights at a time. The file appears whole or not at all. Returns a description of it.
std::string import_model(const std::string& folder, const std::string& output, const Direction& direction);

// Makes the vocabulary and the target tag those of the lexicon. Refuses a prefix that leaves little room for text.
void fit_to_lexicon(model::ModelConfig& config, const tokenizer::Lexicon& lexicon);

// `a T5 model that puts "translate English to German:" before each source`
std::string describe_direction(const tokenizer::Lexicon& lexicon);

}  // namespace nmt::convert
