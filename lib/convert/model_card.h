// How the README of every export begins: what the model is, where it comes from, and how well it did.
#pragma once

#include "checkpoint/checkpoint.h"

namespace nmt::convert {

// The typographic marks that we replace in a source, and other programs do not; each with its plain form.
Fields plain_forms(const tokenizer::Lexicon& lexicon);

// `library` is the hub's name for what reads the folder. `test_scores` are lines of nmt-score, or empty.
std::string model_card(const checkpoint::CheckpointHeader& header, const tokenizer::Lexicon& lexicon,
                       std::string_view library, std::string_view test_scores);

}  // namespace nmt::convert
